#pragma once

#include <cstdint>
#include <span>

namespace stillframe {

/// Exact conversions to float32. Each converts the first `out.size()` values of `in`.
void widen_float16(std::span<const std::uint16_t> in, std::span<float> out);
void widen_bfloat16(std::span<const std::uint16_t> in, std::span<float> out);

}  // namespace stillframe
