#pragma once

#include <cstddef>
#include <string_view>

// `find` and `rfind` in linear time. The standard ones take the product of the two lengths, which
// is hours when a user writes both texts.
namespace stillframe {

std::size_t find_first(std::string_view text, std::string_view wanted);
std::size_t find_last(std::string_view text, std::string_view wanted);

}  // namespace stillframe
