#pragma once

#include <concepts>
#include <cstdint>
#include <string>

namespace stillframe {

template <std::integral T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// "812 B", "3.4 MiB", "1.0 GiB".
std::string format_bytes(std::int64_t bytes);

}  // namespace stillframe
