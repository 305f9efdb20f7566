#pragma once

#include <cstdint>
#include <span>

namespace stillframe {

/// Exact conversions to float32. Each fills `out` from as many values of `in`.
void widen_float16(std::span<const std::uint16_t> in, std::span<float> out);
void widen_bfloat16(std::span<const std::uint16_t> in, std::span<float> out);

/// To the nearest, and at a tie to the even one. Fills `out` from as many finite values of `in`.
void round_to_bfloat16(std::span<const float> in, std::span<std::uint16_t> out);

}  // namespace stillframe
