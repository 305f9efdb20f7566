#include "linear.h"

namespace stillframe::cuda {

void linear(Context& context, Cublas& cublas, View out, View x, const Weights& weights,
            const Epilogue& epilogue) {
  // Copying x to aligned memory is cheaper than multiplying without 16-byte loads.
  Context::Scratch aligned_x;
  if (!x.is_aligned()) {
    aligned_x = context.scratch(x.rows, weights.view.columns);
    copy_rows(context.queue, {.to = aligned_x.view, .from = x, .count = x.rows});
    x = aligned_x.view;
  }

  if (out.rows <= kThinRows) {
    multiply_thin(context.queue, out, x, weights.view, epilogue);
  } else if (!out.is_aligned()) {
    const Context::Scratch product = context.scratch(out.rows, round_up(out.columns, kVectorWidth));
    cublas.multiply(product.view, x, weights.view, {});
    apply_epilogue(context.queue, out, product.view, epilogue);
  } else if (Cublas::can_fuse(epilogue)) {
    cublas.multiply(out, x, weights.view, epilogue);
  } else {
    cublas.multiply(out, x, weights.view, {});
    apply_epilogue(context.queue, out, out, epilogue);
  }
}

}  // namespace stillframe::cuda
