#include "platform/cpu/int8/arm/neon_vectors.h"
#include "platform/cpu/int8/tile.h"

namespace stillframe::cpu {
namespace {

/// For cores that have no dot product, such as the Cortex-A72 of a Raspberry Pi 4.
struct Neon : NeonVectors<Neon> {
  static constexpr int kRows = 5;
  static constexpr QuantRange kRange = kSignedRange;
  static_assert(2 * kRange.bias * kRange.max <= INT16_MAX, "two products must fit in 16 bits");

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    const int8x16_t left = vreinterpretq_s8_s32(weights);
    const int8x16_t right = vreinterpretq_s8_s32(levels);
    const int16x8_t low = vmull_s8(vget_low_s8(left), vget_low_s8(right));
    return vpadalq_s16(sums, vpaddq_s16(low, vmull_high_s8(left, right)));
  }
};

}  // namespace

const Int8Kernel neon_kernel = make_kernel<Neon>();

}  // namespace stillframe::cpu
