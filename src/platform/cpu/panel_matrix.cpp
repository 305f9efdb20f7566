#include "platform/cpu/panel_matrix.h"

#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/panel_matrix.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/activation-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

template <Activation Kind>
void finish_with(const Block& block, const LinearOptions& options, const Tensor& y) {
  const int first_column = block.panel * block.panel_width;
  const int columns = std::min(block.panel_width, y.columns() - first_column);
  const auto part_of = [&](const Tensor& tensor, int row) {
    return Strided<float>{tensor ? host_row(tensor, row) + first_column : nullptr, tensor.stride()};
  };
  const float* bias = part_of(options.bias, 0).data;
  const auto gate = part_of(options.gate, block.first_row);
  const auto residual = part_of(options.residual, block.first_row);
  const auto out = part_of(y, block.first_row);
  const Strided<const float> sums{block.sums, block.panel_width};

  for (int row = 0, rows = block.rows; row < rows; ++row) {
    for_each_vector(columns, [&](auto tag, int i) HWY_ATTR {
      auto value = hn::LoadU(tag, sums[row] + i);
      if (bias) value = hn::Add(value, hn::LoadU(tag, bias + i));
      value = activate(tag, Kind, value);
      if (gate.data) value = hn::Mul(value, hn::LoadU(tag, gate[row] + i));
      if (residual.data) value = hn::Add(value, hn::LoadU(tag, residual[row] + i));
      hn::StoreU(value, tag, out[row] + i);
    });
  }
}

void finish_block(const Block& block, const LinearOptions& options, const Tensor& y) {
  switch (options.activation) {
    using enum Activation;
    case kNone:
      return finish_with<kNone>(block, options, y);
    case kGelu:
      return finish_with<kGelu>(block, options, y);
    case kGeluTanh:
      return finish_with<kGeluTanh>(block, options, y);
    case kQuickGelu:
      return finish_with<kQuickGelu>(block, options, y);
    case kSilu:
      return finish_with<kSilu>(block, options, y);
    case kReluSquared:
      return finish_with<kReluSquared>(block, options, y);
    case kSigmoid:
      return finish_with<kSigmoid>(block, options, y);
    case kTanh:
      return finish_with<kTanh>(block, options, y);
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(finish_block);

void list_prefetch_rows(Block& block, const LinearOptions& options, const Tensor& y) {
  const float** place = block.prefetch_rows;
  for (const Tensor* tensor : {&y, &options.gate, &options.residual}) {
    if (!*tensor) continue;
    const float* const first = host_row(*tensor, block.first_row) + block.panel * block.panel_width;
    for (int row = 0; row < block.rows; ++row) *place++ = first + row * tensor->stride();
  }
  block.prefetch_row_count = static_cast<int>(place - block.prefetch_rows);
}

void finish_block(const Block& block, const LinearOptions& options, const Tensor& y) {
  HWY_DYNAMIC_DISPATCH(finish_block)(block, options, y);
}

}  // namespace stillframe::cpu
#endif
