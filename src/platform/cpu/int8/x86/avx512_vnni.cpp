#include <immintrin.h>

#include "platform/cpu/int8/tile.h"

namespace stillframe::cpu {
namespace {

struct Avx512Vnni {
  using Ints = __m512i;
  static constexpr int kLanes = 16;
  static constexpr int kRows = 6;
  static constexpr int kVectors = 4;
  static constexpr int kInputsToATurn = 64;
  static constexpr int kCoarseGroupSize = 1024;
  static constexpr LevelRange kRange{.max = 127, .is_narrow = false};

  static Ints broadcast(std::int32_t word) { return _mm512_set1_epi32(word); }

  static Ints load(const std::uint8_t* bytes) { return _mm512_load_si512(bytes); }

  static Ints add_dots(Ints sums, Ints weights, Ints levels) {
    return _mm512_dpbusd_epi32(sums, weights, levels);
  }

  static Ints widen(Ints sums) { return sums; }

  static void add_scaled(Ints sums, float step, const float* weight_steps, bool first, float* out) {
    const __m512 steps = _mm512_mul_ps(_mm512_set1_ps(step), _mm512_load_ps(weight_steps));
    const __m512 before = _mm512_maskz_load_ps(first ? 0 : 0xFFFF, out);
    _mm512_store_ps(out, _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums), steps, before));
  }
};

}  // namespace

const Int8Kernel avx512_vnni_kernel = make_kernel<Avx512Vnni>();

}  // namespace stillframe::cpu
