#include <algorithm>

#include "base/float16.h"
#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {
namespace {

constexpr int kWidth = 16;

/// The plain twin of the other kernels, and what runs on a processor that has none of them.
void multiply(const Int8Product& product) {
  for (int row = 0; row < product.rows; ++row) {
    const std::int8_t* levels = product.levels + row * product.level_stride;
    const std::uint8_t* panel = product.panel;
    const GroupScale* scale = product.scales + row;
    float* out = product.sums + row * kWidth;
    if (!product.adds_to_sums) std::fill_n(out, kWidth, 0.0F);
    for (int group = 0; group < product.groups; ++group, scale += product.scale_stride) {
      std::int32_t sums[kWidth];
      std::ranges::fill(sums, scale->correction);
      for (int input = 0; input < product.group_size; input += 4, levels += 4) {
        for (std::int32_t& sum : sums) {
          for (int i = 0; i < 4; ++i) sum += *panel++ * levels[i];
        }
      }
      const auto* weight_steps = reinterpret_cast<const float*>(panel);
      for (int i = 0; i < kWidth; ++i) {
        out[i] += static_cast<float>(sums[i]) * (scale->step * weight_steps[i]);
      }
      panel += kWidth * sizeof(float);
    }
  }
}

void multiply_int4(const Int4Product& product) {
  for (int row = 0; row < product.rows; ++row) {
    const std::int8_t* levels = product.levels + row * product.level_stride;
    const BlockScale* scale = product.scales + row * product.level_stride / kInt4BlockSize;
    const std::uint8_t* panel = product.panel;
    float* out = product.sums + row * kWidth;
    for (int group = 0; group < product.groups; ++group) {
      float steps_and_offsets[2 * kWidth];
      widen_float16({reinterpret_cast<const std::uint16_t*>(panel), 2 * kWidth}, steps_and_offsets);
      panel += 2 * kWidth * sizeof(std::uint16_t);
      for (int done = 0; done < product.group_size; done += kInt4BlockSize, ++scale) {
        std::int32_t sums[kWidth]{};
        for (int input = 0; input < kInt4BlockSize; input += 8, levels += 8) {
          for (std::int32_t& sum : sums) {
            for (int i = 0; i < 4; ++i, ++panel) {
              sum += (*panel & 15) * levels[i] + (*panel >> 4) * levels[4 + i];
            }
          }
        }
        for (int i = 0; i < kWidth; ++i) {
          out[i] += static_cast<float>(sums[i]) * scale->step * steps_and_offsets[i] +
                    scale->sum * steps_and_offsets[kWidth + i];
        }
      }
    }
  }
}

}  // namespace

const Int8Kernel portable_kernel{.panel_width = kWidth,
                                 .coarse_group_size = 1024,
                                 .range = {.max = 127, .is_narrow = false},
                                 .multiply = multiply,
                                 .multiply_int4 = multiply_int4};

}  // namespace stillframe::cpu
