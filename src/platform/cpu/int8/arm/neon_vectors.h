#pragma once

#include <arm_neon.h>

#include <cstdint>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// Arm before i8mm multiplies only bytes of the same kind, so the panel's are made signed.
inline constexpr QuantRange kSignedRange{.max = 127, .is_narrow = false, .bias = 128};

/// What the Arm kernels share. The parameter `Isa` only gives each file its own copy of these
/// functions, since the files are compiled with different flags.
template <class Isa>
struct NeonVectors {
  using Ints = int32x4_t;
  using Floats = float32x4_t;
  static constexpr int kLanes = 4;
  static constexpr int kVectors = 4;
  static constexpr int kInt4Rows = 5;  // Unpacking takes some of the registers.
  static constexpr int kInputsToATurn = 256;
  static constexpr int kCoarseGroupSize = 1024;

  static Ints broadcast(std::int32_t word) { return vdupq_n_s32(word); }
  static Ints load(const std::uint8_t* bytes) { return vreinterpretq_s32_u8(vld1q_u8(bytes)); }
  static Ints shift_right(Ints words, int bits) { return words >> bits; }
  static Ints widen(Ints sums) { return sums; }
  static Floats to_floats(Ints sums) { return vcvtq_f32_s32(sums); }

  static Floats load_halves(const std::uint8_t* bytes) {
    return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(bytes)));
  }

  static void add_scaled(Ints sums, float step, const float* weight_steps, bool first, float* out) {
    const Floats before = first ? vdupq_n_f32(0) : vld1q_f32(out);
    vst1q_f32(out, vfmaq_f32(before, to_floats(sums), vld1q_f32(weight_steps) * step));
  }

 private:
  friend Isa;
  NeonVectors() = default;
};

}  // namespace stillframe::cpu
