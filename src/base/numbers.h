#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stillframe {

template <std::integral T>
constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <std::integral T>
constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

inline constexpr std::int64_t kKibibyte = 1024;
inline constexpr std::int64_t kMebibyte = 1024 * kKibibyte;
inline constexpr std::int64_t kGibibyte = 1024 * kMebibyte;

/// Formats a size for people to read: "812 B", "3.4 MiB", "1.0 GiB".
std::string format_bytes(std::int64_t bytes);

/// Parses a number with an optional unit: "4096", "1.5GiB", "500MB". As in vLLM, "32k" is 32,000
/// and "32K" is 32,768. Returns nullopt for anything else.
std::optional<std::int64_t> parse_amount(std::string_view text);

}  // namespace stillframe
