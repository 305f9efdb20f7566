#include "linear.h"

#include <algorithm>

namespace stillframe::cuda {
namespace {

void multiply_wide(Context& context, Cublas& cublas, View out, View x, View weights,
                   const Epilogue& epilogue) {
  if (!out.is_aligned()) {
    const Context::Scratch product = context.scratch(out.rows, round_up(out.columns, kVectorWidth));
    cublas.multiply(product.view, x, weights, {});
    apply_epilogue(context.queue, out, product.view, epilogue);
  } else if (Cublas::can_fuse(epilogue)) {
    cublas.multiply(out, x, weights, epilogue);
  } else {
    cublas.multiply(out, x, weights, {});
    apply_epilogue(context.queue, out, out, epilogue);
  }
}

/// cuBLASLt has no 4-bit weights, so they are turned into bfloat16, a panel of outputs at a time.
void multiply_in_panels(Context& context, Cublas& cublas, View out, View x,
                        const WeightsView& weights, const Epilogue& epilogue) {
  const int panel_outputs = round_up(std::max(kDequantizedValues / x.columns, 1), kThinOutputs);
  for (int first = 0; first < out.columns; first += panel_outputs) {
    const int count = std::min(panel_outputs, out.columns - first);
    const auto part = [&](View view) {
      return view ? View{view.at(0, first), view.stride, view.rows, count} : view;
    };
    const Context::Scratch panel = context.scratch(round_up(count, kThinOutputs), x.columns);
    dequantize(context.queue, panel.view, weights, first);
    multiply_wide(
        context, cublas, part(out), x, panel.view,
        {part(epilogue.bias), epilogue.activation, part(epilogue.gate), part(epilogue.residual)});
  }
}

}  // namespace

void linear(Context& context, Cublas& cublas, View out, View x, const Weights& weights,
            const Epilogue& epilogue) {
  const Context::Scratch aligned_x = context.aligned(x);
  if (out.rows <= kThinRows) {
    multiply_thin(context.queue, out, aligned_x.view, weights.view, epilogue);
  } else if (weights.view.levels) {
    multiply_in_panels(context, cublas, out, aligned_x.view, weights.view, epilogue);
  } else {
    multiply_wide(context, cublas, out, aligned_x.view, weights.view.dense, epilogue);
  }
}

}  // namespace stillframe::cuda
