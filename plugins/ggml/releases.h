#pragma once

// The three calls that differ between ggml 0.12 and 1.0.

#include <ggml.h>

namespace stillframe::ggml {

/// By default a GPU sums a product in float16, which overflows in several models.
inline ggml_tensor* summed_in_float32(ggml_tensor* node) {
#if STILLFRAME_GGML_MAJOR >= 1
  ggml_prec_set_acc(node, GGML_PREC_F32);
#else
  if (node->op == GGML_OP_MUL_MAT) ggml_mul_mat_set_prec(node, GGML_PREC_F32);
  if (node->op == GGML_OP_MUL_MAT_ID) node->op_params[0] = GGML_PREC_F32;  // It has no setter.
  if (node->op == GGML_OP_FLASH_ATTN_EXT) ggml_flash_attn_ext_set_prec(node, GGML_PREC_F32);
#endif
  return node;
}

// Each of these returns its outputs, and after them the final states.

struct ScanOperands {
  ggml_tensor* states;  ///< [state_size, head_size, heads, sequences]
  ggml_tensor* x;       ///< [head_size, heads, rows, sequences]
  ggml_tensor* dt;      ///< [heads, rows, sequences], before softplus.
  ggml_tensor* a;       ///< [1, heads]
  ggml_tensor* b;       ///< [state_size, groups, rows, sequences]
  ggml_tensor* c;
  ggml_tensor* state_indices;  ///< [sequences]
};

inline ggml_tensor* ssm_scan(ggml_context* context, const ScanOperands& in) {
#if STILLFRAME_GGML_MAJOR >= 1
  return ggml_ssm_scan(context, in.states, in.x, in.dt, in.a, in.b, in.c, in.state_indices, 1);
#else
  return ggml_ssm_scan(context, in.states, in.x, in.dt, in.a, in.b, in.c, in.state_indices);
#endif
}

struct DeltaOperands {
  ggml_tensor* states;  ///< [size, size, heads, sequences]
  ggml_tensor* q;       ///< [size, heads, rows, sequences]
  ggml_tensor* k;
  ggml_tensor* v;
  ggml_tensor* log_decay;  ///< [1, heads, rows, sequences]
  ggml_tensor* beta;
};

inline ggml_tensor* gated_delta_net(ggml_context* context, const DeltaOperands& in) {
#if STILLFRAME_GGML_MAJOR >= 1
  return ggml_gated_delta_net(context, in.q, in.k, in.v, in.log_decay, in.beta, in.states, 1);
#else
  const int64_t sequences = in.states->ne[3];
  return ggml_gated_delta_net(
      context, in.q, in.k, in.v, in.log_decay, in.beta,
      ggml_reshape_3d(context, in.states, ggml_nelements(in.states) / sequences, 1, sequences));
#endif
}

}  // namespace stillframe::ggml
