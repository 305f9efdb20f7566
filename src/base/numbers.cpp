#include "base/numbers.h"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>

namespace stillframe {

std::string format_bytes(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    if (amount < 1024) return fmt::format("{:.1f} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.1f} TiB", amount);
}

std::optional<std::int64_t> parse_amount(std::string_view text) {
  double amount = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error != std::errc()) return std::nullopt;
  std::string unit;
  for (const unsigned char letter : std::string_view(end, text.end())) {
    if (letter != ' ') unit += static_cast<char>(std::tolower(letter));
  }
  if (!unit.empty() && unit != "b") {
    const std::size_t power = std::string_view("kmgt").find(unit.front());
    const std::string rest = unit.substr(1);
    const bool is_binary =
        rest == "i" || rest == "ib" || (rest.empty() && text.back() != unit.front());
    if (power == std::string::npos || !(is_binary || rest.empty() || rest == "b"))
      return std::nullopt;
    amount *= std::pow(is_binary ? 1024 : 1000, power + 1);
  }
  return amount >= 0 && amount < 0x1p60 ? std::optional(std::llround(amount)) : std::nullopt;
}

}  // namespace stillframe
