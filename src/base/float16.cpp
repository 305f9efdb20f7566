#include "base/float16.h"

#include <algorithm>
#include <bit>

namespace stillframe {
namespace {

/// Computes the subnormal, normal and infinite-or-NaN results and selects one, so that a loop over
/// this has no branches and vectorises. No intermediate value is a subnormal float32, so the result
/// is also right on a thread in flush-to-zero mode.
float from_float16(std::uint16_t bits) {
  constexpr int kSmallestNormal = 0x0400;
  constexpr int kInfinity = 0x7c00;
  constexpr std::uint32_t kExponentRebias = (127 - 15) << 23;
  constexpr std::uint32_t kFullExponent = 0xff << 23;

  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const int magnitude = bits & 0x7fff;
  const std::uint32_t aligned = magnitude << 13;
  const auto subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  const std::uint32_t finite = magnitude < kSmallestNormal ? subnormal : aligned + kExponentRebias;
  return std::bit_cast<float>(sign | (magnitude < kInfinity ? finite : aligned | kFullExponent));
}

float from_bfloat16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace

void widen_float16(std::span<const std::uint16_t> in, std::span<float> out) {
  std::ranges::transform(in.first(out.size()), out.begin(), from_float16);
}

void widen_bfloat16(std::span<const std::uint16_t> in, std::span<float> out) {
  std::ranges::transform(in.first(out.size()), out.begin(), from_bfloat16);
}

}  // namespace stillframe
