#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace emulation {

inline float widen(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

/// To nearest, and ties to even.
inline std::uint16_t narrow(float value) {
  if (std::isnan(value)) return 0x7fff;
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t kept = bits >> 16;
  const std::uint32_t dropped = bits & 0xffff;
  return kept + (dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1) ? 1 : 0);
}

}  // namespace emulation
