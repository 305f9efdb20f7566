#pragma once

#include <immintrin.h>

#include <cstdint>

namespace stillframe::cpu {

/// What the 256-bit kernels share. The parameter `Isa` only gives each file its own copy of
/// these functions, since the files are compiled with different flags.
template <class Isa>
struct Avx2Vectors {
  using Ints = __m256i;
  using Floats = __m256;
  static constexpr int kInt4Rows = 4;  // Unpacking takes some of the registers.
  static constexpr int kLanes = 8;

  static Ints broadcast(std::int32_t word) { return _mm256_set1_epi32(word); }

  static Ints load(const std::uint8_t* bytes) {
    return _mm256_load_si256(reinterpret_cast<const __m256i*>(bytes));
  }

  static Ints shift_right(Ints words, int bits) { return _mm256_srli_epi32(words, bits); }

  static Floats load_halves(const std::uint8_t* bytes) {
    return _mm256_cvtph_ps(_mm_load_si128(reinterpret_cast<const __m128i*>(bytes)));
  }

  static Floats to_floats(Ints sums) { return _mm256_cvtepi32_ps(sums); }

  static void add_scaled(Ints sums, float step, const float* weight_steps, bool first, float* out) {
    const __m256 steps = _mm256_mul_ps(_mm256_set1_ps(step), _mm256_load_ps(weight_steps));
    const __m256 before = first ? _mm256_setzero_ps() : _mm256_load_ps(out);
    _mm256_store_ps(out, _mm256_fmadd_ps(_mm256_cvtepi32_ps(sums), steps, before));
  }

 private:
  friend Isa;
  Avx2Vectors() = default;
};

}  // namespace stillframe::cpu
