#include "rows.h"

#include <algorithm>
#include <cmath>

#include "activation.h"
#include "tensors.h"

namespace stillframe::ggml {

void normalize(Graph& graph, const StillframeNormalize& call) {
  // Vulkan's kernel takes a workgroup for each vector, and some drivers allow 65,535 along an axis.
  constexpr int kMostRows = 32 << 10;
  const int width = call.weight.columns;
  for (int first = 0; first < call.x.rows; first += kMostRows) {
    const int rows = std::min(kMostRows, call.x.rows - first);
    const StillframeTensor out = rows_of(call.out, first, rows);
    ggml_context* const context = graph.context();
    const auto in_place = [&](ggml_tensor* node) { return place(graph, node, out); };
    ggml_tensor* y = load(graph, rows_of(call.x, first, rows));
    if (width != call.x.columns)
      y = ggml_reshape_3d(context, y, width, call.x.columns / width, rows);
    y = in_place(call.kind == STILLFRAME_RMS_NORM ? ggml_rms_norm(context, y, call.epsilon)
                                                  : ggml_norm(context, y, call.epsilon));
    y = in_place(ggml_mul(context, y, load(graph, call.weight)));
    if (call.bias.memory) y = ggml_add(context, y, load(graph, call.bias));
    store(graph, y, out);
  }
}

// ggml's own RoPE makes its angles from positions, and so knows only some of the models' forms.
void rotate(Graph& graph, const StillframeRotate& call) {
  ggml_context* const context = graph.context();
  const int rows = call.x.rows;
  const int half = call.rotations.columns / 2;
  const int heads = call.x.columns / (2 * half);
  const std::size_t half_bytes = half * sizeof(float);
  // `count` halves from half `first` on, of each of `of_heads`: [half, count, of_heads, rows].
  const auto halves = [&](ggml_tensor* all, std::size_t row_bytes, int of_heads, int first,
                          int count) {
    return ggml_view_4d(context, all, half, count, of_heads, rows, half_bytes, 2 * half_bytes,
                        row_bytes, first * half_bytes);
  };
  const auto half_of = [&](ggml_tensor* pairs, int which) {
    return halves(pairs, pairs->nb[3], heads, which, 1);
  };

  ggml_tensor* const x = load_strided(graph, call.x);
  ggml_tensor* const rotations = load_strided(graph, call.rotations);
  ggml_tensor* const pairs = halves(x, x->nb[1], heads, 0, 2);
  ggml_tensor* const by_sines =
      ggml_mul(context, pairs, halves(rotations, rotations->nb[1], 1, 1, 1));
  ggml_tensor* const by_cosines =
      ggml_mul_inplace(context, pairs, halves(rotations, rotations->nb[1], 1, 0, 1));
  graph.record({by_sines, ggml_sub_inplace(context, half_of(by_cosines, 0), half_of(by_sines, 1)),
                ggml_add_inplace(context, half_of(by_cosines, 1), half_of(by_sines, 0)),
                assign(graph, x, call.x)});
}

void copy_rows(Graph& graph, const StillframeCopyRows& call) {
  const int count = static_cast<int>(call.count);
  if (count == 0) return;
  const auto list = [&](const std::int32_t* rows) { return std::span(rows, count); };
  const StillframeTensor first_rows = rows_of(call.from, 0, count);
  if (!call.to_rows) {
    ggml_tensor* const values =
        call.from_rows ? gather(graph, call.from, list(call.from_rows)) : view(graph, first_rows);
    return store(graph, values, rows_of(call.to, 0, count));
  }
  ggml_tensor* const values =
      call.from_rows ? gather(graph, call.from, list(call.from_rows)) : load(graph, first_rows);
  graph.record({ggml_set_rows(graph.context(), view(graph, call.to), values,
                              graph.indices(list(call.to_rows)))});
}

void add(Graph& graph, const StillframeAdd& call) {
  store(graph, ggml_add(graph.context(), load(graph, call.x), load(graph, call.y)), call.out);
}

void elementwise(Graph& graph, const StillframeElementwise& call) {
  ggml_context* const context = graph.context();
  const auto in_place = [&](ggml_tensor* node) { return place(graph, node, call.out); };
  // Always a copy, since ggml_clamp may overwrite its operand.
  ggml_tensor* y = in_place(ggml_scale(context, load(graph, call.x), call.scale));
  if (std::isfinite(call.low) || std::isfinite(call.high)) {
    y = in_place(ggml_clamp(context, y, call.low, call.high));
  }
  y = in_place(activate(context, call.activation, y));
  if (call.gain != 1) y = in_place(ggml_scale(context, y, call.gain));
  if (call.gate.memory) y = ggml_mul(context, y, load(graph, call.gate));
  store(graph, y, call.out);
}

bool can_embed(Device& device, const StillframeEmbed& call) {
  // Ascend's would convert the whole table to float32 for each lookup.
  if (device.back_end_name() == "CANN") return false;
  return device.can_run([&](ggml_context* context) {
    return ggml_get_rows(
        context, ggml_new_tensor_2d(context, GGML_TYPE_F16, call.table.columns, call.table.rows),
        ggml_new_tensor_1d(context, GGML_TYPE_I32, 1));
  });
}

void embed(Graph& graph, const StillframeEmbed& call) {
  ggml_context* const context = graph.context();
  ggml_tensor* y = gather(graph, call.table, std::span(call.tokens, call.out.rows));
  if (call.scale != 1) y = ggml_scale(context, y, static_cast<float>(call.scale));
  const int zeros = call.out.columns - call.table.columns;
  store(graph, zeros > 0 ? ggml_pad(context, y, zeros, 0, 0, 0) : y, call.out);
}

void squared_norms(Graph& graph, const StillframeSquaredNorms& call) {
  ggml_context* const context = graph.context();
  store(graph, ggml_sum_rows(context, ggml_sqr(context, load(graph, call.x))), call.out);
}

}  // namespace stillframe::ggml
