#pragma once

#include <optional>
#include <span>

#include "media/image/reader.h"

namespace stillframe {

/// The colour that the codec's own header states, in a HEIF file that is in memory. It counts where
/// the container states none, and libheif does not pass it on.
std::optional<Cicp> heif_codec_colour(std::span<char> file);

}  // namespace stillframe
