#include "platform/cpu/int8/tile.h"
#include "platform/cpu/int8/x86/avx2_vectors.h"

namespace stillframe::cpu {
namespace {

struct Avx2 : Avx2Vectors<Avx2> {
  static constexpr int kRows = 4;
  static constexpr int kVectors = 2;
  // vpmaddubsw adds two products in 16 bits, and saturates.
  static constexpr int kMaxLevel = 64;
  static_assert(2 * UINT8_MAX * kMaxLevel <= INT16_MAX);

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    const Ints pairs = _mm256_maddubs_epi16(weights, levels);
    return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
  }
};

}  // namespace

const Int8Kernel avx2_kernel = make_kernel<Avx2>();

}  // namespace stillframe::cpu
