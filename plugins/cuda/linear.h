#pragma once

#include "context.h"
#include "cublas.h"
#include "weights.h"

namespace stillframe::cuda {

/// out = epilogue(x weights'), for any views.
void linear(Context& context, Cublas& cublas, View out, View x, const Weights& weights,
            const Epilogue& epilogue);

}  // namespace stillframe::cuda
