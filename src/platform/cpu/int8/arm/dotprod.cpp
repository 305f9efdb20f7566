#include "platform/cpu/int8/arm/neon_vectors.h"
#include "platform/cpu/int8/tile.h"

namespace stillframe::cpu {
namespace {

struct Dotprod : NeonVectors<Dotprod> {
  static constexpr int kRows = 6;
  static constexpr QuantRange kRange = kSignedRange;

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    return vdotq_s32(sums, vreinterpretq_s8_s32(weights), vreinterpretq_s8_s32(levels));
  }
};

}  // namespace

const Int8Kernel dotprod_kernel = make_kernel<Dotprod>();

}  // namespace stillframe::cpu
