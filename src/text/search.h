#pragma once

#include <cstddef>
#include <string_view>

// Substring search in linear time. std::string's `find` and `rfind` are O(n * m) in the worst case,
// which can take hours when a user supplies both strings.
namespace stillframe {

std::size_t find_first(std::string_view text, std::string_view wanted);
std::size_t find_last(std::string_view text, std::string_view wanted);

}  // namespace stillframe
