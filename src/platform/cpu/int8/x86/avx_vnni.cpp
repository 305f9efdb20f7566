#include "platform/cpu/int8/tile.h"
#include "platform/cpu/int8/x86/avx2_vectors.h"

namespace stillframe::cpu {
namespace {

struct AvxVnni : Avx2Vectors<AvxVnni> {
  static constexpr int kRows = 6;
  static constexpr int kVectors = 2;
  static constexpr int kInputsToATurn = 256;
  static constexpr int kCoarseGroupSize = 1024;
  static constexpr QuantRange kRange{.max = 127, .is_narrow = false};

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    return _mm256_dpbusd_avx_epi32(sums, weights, levels);
  }

  static Ints widen(Ints sums) { return sums; }
};

}  // namespace

const Int8Kernel avx_vnni_kernel = make_kernel<AvxVnni>();

}  // namespace stillframe::cpu
