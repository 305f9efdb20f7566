#pragma once

#include "context.h"
#include "cublas.h"
#include "weights.h"

namespace stillframe::cuda {

/// About the most 4-bit weights that are held in bfloat16 at once.
inline constexpr int kDequantizedValues = 16 << 20;

/// out = epilogue(x weights'), for any views.
void linear(Context& context, Cublas& cublas, View out, View x, const Weights& weights,
            const Epilogue& epilogue);

}  // namespace stillframe::cuda
