#pragma once

#include <immintrin.h>

#include <cstdint>

namespace stillframe::cpu {

/// What the 512-bit kernels share. The parameter `Isa` only gives each file its own copy of
/// these functions, since the files are compiled with different flags.
template <class Isa>
struct Avx512Vectors {
  using Ints = __m512i;
  using Floats = __m512;
  static constexpr int kInt4Rows = 5;  // Unpacking takes some of the registers.
  static constexpr int kLanes = 16;

  static Ints broadcast(std::int32_t word) { return _mm512_set1_epi32(word); }

  static Ints load(const std::uint8_t* bytes) { return _mm512_load_si512(bytes); }

  static Ints shift_right(Ints words, int bits) { return _mm512_srli_epi32(words, bits); }

  static Floats load_halves(const std::uint8_t* bytes) {
    return _mm512_cvtph_ps(_mm256_load_si256(reinterpret_cast<const __m256i*>(bytes)));
  }

  static Floats to_floats(Ints sums) { return _mm512_cvtepi32_ps(sums); }

  static void add_scaled(Ints sums, float step, const float* weight_steps, bool first, float* out) {
    const __m512 steps = _mm512_mul_ps(_mm512_set1_ps(step), _mm512_load_ps(weight_steps));
    const __m512 before = _mm512_maskz_load_ps(first ? 0 : 0xFFFF, out);
    _mm512_store_ps(out, _mm512_fmadd_ps(_mm512_cvtepi32_ps(sums), steps, before));
  }

 private:
  friend Isa;
  Avx512Vectors() = default;
};

}  // namespace stillframe::cpu
