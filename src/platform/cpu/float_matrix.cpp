#include "platform/cpu/float_matrix.h"

#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/float_matrix.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

void sum_float_block(const Tensor& x, const float* panel, Block& block) {
  constexpr int kWidth = FloatMatrix::kPanelWidth;
  constexpr int kDepth = 256;  // This much of a panel stays in cache for all of the block's rows.
  for (int input = 0; input < x.columns(); input += kDepth) {
    const int depth = std::min(kDepth, x.columns() - input);
    for (int column = 0; column < kWidth; column += kTileVectors * kLanes) {
      const float* weights[kTileVectors];
      for (int v = 0; v < kTileVectors; ++v) {
        weights[v] = panel + input * kWidth + column + v * kLanes;
      }
      for_each_tile<kTileVectors>(0, block.rows, [&](auto& tile, int row) HWY_ATTR {
        const Strided<float> sums{&block.sums[row * kWidth + column], kWidth};
        input == 0 ? tile.clear() : tile.load(sums);
        tile.add_product({host_row(x, block.first_row + row) + input, x.stride()}, weights, kWidth,
                         depth);
        tile.store(sums);
      });
    }
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(sum_float_block);

std::int64_t FloatMatrix::bytes(int outputs, int inputs) {
  return std::int64_t{sizeof(float)} * round_up(outputs, kPanelWidth) * inputs;
}

FloatMatrix::FloatMatrix(const MatrixSource& weights, const Threads& threads, WeightArena& arena)
    : PanelMatrix(weights, kPanelWidth), weights_(arena.take(bytes(outputs(), inputs()))) {
  read_panels(weights, threads, [&](int index, const float* rows) {
    float* out = panel(index);
    for (int input = 0; input < inputs(); ++input) {
      for (int output = 0; output < kPanelWidth; ++output) *out++ = rows[output * inputs() + input];
    }
  });
}

void FloatMatrix::multiply(const Tensor& x, const LinearOptions& options, const Tensor& y,
                           const Threads& threads, void* /*scratch*/) const {
  compute_blocks(options, y, threads, [&](Block& block) {
    for (const float* place : std::span(block.prefetch_rows, block.prefetch_row_count))
      fetch(place, block.panel_width);
    HWY_DYNAMIC_DISPATCH(sum_float_block)(x, panel(block.panel), block);
  });
}

float* FloatMatrix::panel(int index) const {
  return reinterpret_cast<float*>(weights_.get()) +
         static_cast<std::size_t>(index) * inputs() * kPanelWidth;
}

}  // namespace stillframe::cpu
#endif
