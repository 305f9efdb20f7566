#include "platform/cpu/int8/tile.h"
#include "platform/cpu/int8/x86/avx512_vectors.h"

namespace stillframe::cpu {
namespace {

/// The 16-bit sums of the AVX2 kernel, on vectors twice as wide.
struct Avx512 : Avx512Vectors<Avx512> {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kInputsToATurn = 64;
  static constexpr int kCoarseGroupSize = 256;
  static constexpr QuantRange kRange = kNarrowRange;

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    // Keeps each sum in its register, as on AVX2.
    asm volatile("vpaddw %1, %0, %0" : "+v"(sums) : "v"(_mm512_maddubs_epi16(weights, levels)));
    return sums;
  }

  static Ints widen(Ints sums) { return _mm512_madd_epi16(sums, _mm512_set1_epi16(1)); }
};

}  // namespace

const Int8Kernel avx512_kernel = make_kernel<Avx512>();

}  // namespace stillframe::cpu
