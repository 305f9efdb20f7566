#include "platform/cpu/int8/tile.h"
#include "platform/cpu/int8/x86/avx512_vectors.h"

namespace stillframe::cpu {
namespace {

struct Avx512Vnni : Avx512Vectors<Avx512Vnni> {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kInputsToATurn = 64;
  static constexpr int kCoarseGroupSize = 512;
  static constexpr QuantRange kRange{.max = 127, .is_narrow = false};

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    return _mm512_dpbusd_epi32(sums, weights, levels);
  }

  static Ints widen(Ints sums) { return sums; }
};

}  // namespace

const Int8Kernel avx512_vnni_kernel = make_kernel<Avx512Vnni>();

}  // namespace stillframe::cpu
