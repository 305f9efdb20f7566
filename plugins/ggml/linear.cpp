#include "linear.h"

#include "activation.h"
#include "releases.h"
#include "tensors.h"
#include "weights.h"

namespace stillframe::ggml {
namespace {

constexpr int kMaxTopK = 128;  // Each takes two of an operation's tensors.

/// values: [experts, rows], and chosen: [top_k, rows]. Returns [1, top_k, rows].
ggml_tensor* of_chosen(ggml_context* context, ggml_tensor* values, ggml_tensor* chosen) {
  return ggml_get_rows(context, ggml_reshape_3d(context, values, 1, values->ne[0], values->ne[1]),
                       chosen);
}

/// How much each chosen expert's result counts: [1, top_k, rows].
ggml_tensor* weigh(Graph& graph, const StillframeRoutedExperts& call, ggml_tensor* logits,
                   ggml_tensor* chosen) {
  ggml_context* const context = graph.context();
  const int rows = call.x.rows;
  ggml_tensor* weights =
      ggml_reshape_2d(context, of_chosen(context, logits, chosen), call.top_k, rows);
  weights = ggml_reshape_3d(context, ggml_soft_max(context, weights), 1, call.top_k, rows);
  if (!call.scales.memory) return weights;
  ggml_tensor* const scales = ggml_repeat(context, load(graph, call.scales), logits);
  return ggml_mul(context, weights, of_chosen(context, scales, chosen));
}

}  // namespace

void linear(Graph& graph, const StillframeLinear& call) {
  ggml_context* const context = graph.context();
  const auto in_place = [&](ggml_tensor* node) { return place(graph, node, call.out); };
  ggml_tensor* y = in_place(
      summed_in_float32(ggml_mul_mat(context, call.weights->in(context), load(graph, call.x))));
  if (call.bias.memory) y = in_place(ggml_add(context, y, load(graph, call.bias)));
  if (call.gate.memory && call.activation == STILLFRAME_SILU) {
    y = in_place(ggml_swiglu_split(context, y, load(graph, call.gate)));
  } else {
    y = in_place(activate(context, call.activation, y));
    if (call.gate.memory) y = in_place(ggml_mul(context, y, load(graph, call.gate)));
  }
  if (call.residual.memory) y = in_place(ggml_add(context, y, load(graph, call.residual)));
  store(graph, y, call.out);
}

bool can_route(Device& device, const StillframeRoutedExperts& call) {
  const int experts = call.logits.columns;
  const auto rank = [&](ggml_context* context) {
    return ggml_argsort(context, ggml_new_tensor_1d(context, GGML_TYPE_F32, experts),
                        GGML_SORT_ORDER_DESC);
  };
  const auto multiply = [&](ggml_context* context) {
    return ggml_mul_mat_id(context, ggml_new_tensor_3d(context, GGML_TYPE_F16, 32, 32, experts),
                           ggml_new_tensor_1d(context, GGML_TYPE_F32, 32),
                           ggml_new_tensor_1d(context, GGML_TYPE_I32, call.top_k));
  };
  return call.top_k <= kMaxTopK && can_activate(device, call.activation) && device.can_run(rank) &&
         device.can_run(multiply);
}

void routed_experts(Graph& graph, const StillframeRoutedExperts& call) {
  ggml_context* const context = graph.context();
  const int rows = call.x.rows;
  const int width = call.x.columns;
  const int experts = call.logits.columns;
  ggml_tensor* const logits = load(graph, call.logits);
  ggml_tensor* const chosen = ggml_argsort_top_k(context, logits, call.top_k);
  const auto multiply = [&](const StillframeMatrix* stack, ggml_tensor* x) {
    ggml_tensor* const all = stack->in(context);
    ggml_tensor* const each =
        ggml_reshape_3d(context, all, all->ne[0], all->ne[1] / experts, experts);
    return summed_in_float32(ggml_mul_mat_id(context, each, x, chosen));
  };

  ggml_tensor* const x = ggml_reshape_3d(context, load(graph, call.x), width, 1, rows);
  ggml_tensor* const hidden = ggml_mul(
      context, activate(context, call.activation, multiply(call.gate, x)), multiply(call.up, x));
  ggml_tensor* const results =  // [width, top_k, rows]
      ggml_mul(context, multiply(call.down, hidden), weigh(graph, call, logits, chosen));

  const auto result = [&](int rank) {
    return ggml_view_2d(context, results, width, rows, results->nb[2], rank * results->nb[1]);
  };
  ggml_tensor* y = result(0);
  const auto add = [&](ggml_tensor* term) {
    y = place(graph, ggml_add(context, y, term), call.out);
  };
  for (int rank = 1; rank < call.top_k; ++rank) add(result(rank));
  if (call.shared.memory) {
    add(ggml_mul(context, load(graph, call.shared),
                 ggml_sigmoid(context, load(graph, call.shared_logits))));
  }
  if (call.residual.memory) add(load(graph, call.residual));
  store(graph, y, call.out);
}

}  // namespace stillframe::ggml
