#pragma once

#include <optional>
#include <span>

#include "media/image/reader.h"

namespace stillframe {

/// Reads the colour code points from the HEVC or AV1 bitstream of a HEIF file in memory. They apply
/// when the container has no `nclx` box, and libheif does not expose them.
std::optional<Cicp> heif_codec_colour(std::span<char> file);

}  // namespace stillframe
