#pragma once

#include <span>
#include <string>
#include <string_view>

namespace stillframe::cli {

/// "; did you mean --num-frames?" for the known word that `typed` is a slip for, or else nothing.
std::string suggestion_for(std::string_view typed, std::span<const std::string> known);

}  // namespace stillframe::cli
