#pragma once

#include <span>
#include <string_view>

namespace stillframe {

/// Works around libheif 1.15, which reports a wrong size for an item whose crop or rotation is
/// listed before its size (`ispe`), as early AVIF writers did. This edits the file in memory to
/// list each item's size first, which does not change its meaning.
void list_heif_sizes_first(std::span<char> file);

/// The content of the file's first item property of this type. Empty if there is none.
std::span<char> first_heif_property(std::span<char> file, std::string_view type);

}  // namespace stillframe
