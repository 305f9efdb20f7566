#include "platform/cpu/int8/tile.h"
#include "platform/cpu/int8/x86/avx2_vectors.h"

namespace stillframe::cpu {
namespace {

/// Sums in 16 bits, which takes two instructions for 32 products where 32 bits would take three.
struct Avx2 : Avx2Vectors<Avx2> {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 2;
  static constexpr int kInputsToATurn = 256;
  static constexpr int kCoarseGroupSize = 256;
  static constexpr QuantRange kRange = kNarrowRange;

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    // The tile leaves only one register for a product. The volatile asm stops the compiler from
    // reordering the products, which would spill.
    asm volatile("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16(weights, levels)));
    return sums;
  }

  static Ints widen(Ints sums) { return _mm256_madd_epi16(sums, _mm256_set1_epi16(1)); }
};

}  // namespace

const Int8Kernel avx2_kernel = make_kernel<Avx2>();

}  // namespace stillframe::cpu
