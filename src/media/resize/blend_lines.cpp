#include "media/resize/blend_lines.h"

#include <span>

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "media/resize/blend_lines.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stillframe::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

struct Line {
  const std::uint8_t* first_input;
  std::ptrdiff_t bytes;
  std::span<const std::int32_t> weights;
  int fraction_bits;
  std::uint8_t* out;
};

/// Computes one output line from byte `at` on, `Vectors` SIMD vectors at a time, for as long as
/// they fit. Returns the byte at which it stopped.
template <int Vectors, class Sums>
HWY_INLINE std::ptrdiff_t blend_from(std::ptrdiff_t at, const Line& line, Sums sums_tag) {
  const hn::Rebind<std::uint8_t, Sums> bytes_tag;
  const auto lanes = static_cast<std::ptrdiff_t>(hn::Lanes(sums_tag));
  for (; at + Vectors * lanes <= line.bytes; at += Vectors * lanes) {
    hn::Vec<Sums> sums[Vectors];
    for (auto& sum : sums) sum = hn::Set(sums_tag, 1 << (line.fraction_bits - 1));
    for (std::ptrdiff_t tap = 0; tap < std::ssize(line.weights); ++tap) {
      const std::uint8_t* in = line.first_input + tap * line.bytes + at;
      const auto weight = hn::Set(sums_tag, line.weights[tap]);
      for (int v = 0; v < Vectors; ++v) {
        const auto samples = hn::PromoteTo(sums_tag, hn::LoadU(bytes_tag, in + v * lanes));
        sums[v] = hn::Add(sums[v], hn::Mul(samples, weight));
      }
    }
    for (int v = 0; v < Vectors; ++v) {
      const auto clamped = hn::DemoteTo(bytes_tag, hn::ShiftRightSame(sums[v], line.fraction_bits));
      hn::StoreU(clamped, bytes_tag, line.out + at + v * lanes);
    }
  }
  return at;
}

void blend_all(const FixedAxisWeights& axis, const std::uint8_t* in, std::ptrdiff_t line_bytes,
               std::uint8_t* out) {
  for (const auto& [first, weights] : axis.outputs) {
    const Line line{in + first * line_bytes, line_bytes, weights, axis.fraction_bits, out};
    std::ptrdiff_t at = blend_from<4>(0, line, hn::ScalableTag<std::int32_t>());
    at = blend_from<1>(at, line, hn::ScalableTag<std::int32_t>());
    blend_from<1>(at, line, hn::CappedTag<std::int32_t, 1>());
    out += line_bytes;
  }
}

}  // namespace
}  // namespace stillframe::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe {

HWY_EXPORT(blend_all);

void blend_lines(const FixedAxisWeights& axis, const std::uint8_t* in, std::ptrdiff_t line_bytes,
                 std::uint8_t* out) {
  HWY_DYNAMIC_DISPATCH(blend_all)(axis, in, line_bytes, out);
}

}  // namespace stillframe
#endif
