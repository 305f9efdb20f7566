#pragma once

#include "device.h"

namespace stillframe::ggml {

inline ggml_tensor* activate(ggml_context* context, std::int64_t activation, ggml_tensor* x) {
  switch (activation) {
    case STILLFRAME_GELU:
      return ggml_gelu_erf(context, x);
    case STILLFRAME_GELU_TANH:
      return ggml_gelu(context, x);
    case STILLFRAME_QUICK_GELU:
      return ggml_gelu_quick(context, x);
    case STILLFRAME_SILU:
      return ggml_silu(context, x);
    case STILLFRAME_RELU_SQUARED:
      return ggml_sqr(context, ggml_relu(context, x));
    case STILLFRAME_SIGMOID:
      return ggml_sigmoid(context, x);
    case STILLFRAME_TANH:
      return ggml_tanh(context, x);
    default:
      return x;
  }
}

inline bool can_activate(Device& device, std::int64_t activation) {
  if (activation == STILLFRAME_NO_ACTIVATION) return true;
  if (activation < STILLFRAME_NO_ACTIVATION || activation > STILLFRAME_TANH) return false;
  return device.can_run([&](ggml_context* context) {
    return activate(context, activation, ggml_new_tensor_1d(context, GGML_TYPE_F32, 1));
  });
}

}  // namespace stillframe::ggml
