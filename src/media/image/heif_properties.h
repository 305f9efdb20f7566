#pragma once

#include <span>
#include <string_view>

namespace stillframe {

/// Moves the size (ispe) to the front of each item's list of properties, in a HEIF file that is in
/// memory. That changes nothing of its meaning. But libheif 1.15 reports a wrong size for an
/// item whose crop or rotation is listed before its size, as early AVIF writers listed them.
void list_heif_sizes_first(std::span<char> file);

/// The content of the first property of this type, whichever item has it. Empty if there is none.
std::span<char> first_heif_property(std::span<char> file, std::string_view type);

}  // namespace stillframe
