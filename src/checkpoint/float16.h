#pragma once

#include <cstdint>
#include <span>

namespace stillframe {

/// Exact conversions to float32. Each converts the first `out.size()` values of `in`.
void widen_float16(std::span<const std::uint16_t> in, std::span<float> out);
void widen_bfloat16(std::span<const std::uint16_t> in, std::span<float> out);

/// Rounds the first `out.size()` values of `in`, which must be finite, to nearest with ties to
/// even.
void round_to_bfloat16(std::span<const float> in, std::span<std::uint16_t> out);

}  // namespace stillframe
