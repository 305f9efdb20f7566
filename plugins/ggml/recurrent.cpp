// ggml's kernels for GPUs take only a few sizes of state. Others are padded with zeros, which
// changes no result. The published models need no padding.

#include "recurrent.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "releases.h"
#include "tensors.h"

namespace stillframe::ggml {
namespace {

constexpr int kMaxTaps = 16;  // Each takes four of an operation's tensors.
constexpr int kScanStateStep = 128;

int channels_of(const StillframeStateShape& shape) {
  return shape.heads * shape.head_size + 2 * shape.groups * shape.state_size;
}

std::int64_t state_floats(const StillframeStateShape& shape) {
  return std::int64_t{shape.state_size} * shape.head_size * shape.heads;
}

std::int64_t history_floats(const StillframeStateShape& shape) {
  return std::int64_t{channels_of(shape)} * (shape.taps - 1);
}

/// Vulkan's scan takes state_size / subgroup size columns at a time, and checks no bounds. A
/// subgroup may be as small as 8.
int scan_head_step(int state_size) { return state_size / 8; }

int padded_delta_size(int key_size, int value_size) {
  return static_cast<int>(std::bit_ceil<unsigned>(std::max({key_size, value_size, 32})));
}

/// Consecutive sequences that one kernel can take: they have as many rows, and either all or none
/// of them start blank.
struct Batch {
  int first_row;
  int rows;  ///< Of each.
  std::vector<std::int32_t> from;
  std::vector<std::int32_t> to;

  int count() const { return static_cast<int>(to.size()); }
  bool is_blank() const { return from.front() < 0; }
};

std::vector<Batch> batches_of(const StillframeScanSequence* sequences, std::int64_t count) {
  std::vector<Batch> batches;
  int first_row = 0;
  for (const auto [rows, from, to] : std::span(sequences, count)) {
    if (batches.empty() || batches.back().rows != rows || batches.back().is_blank() != (from < 0)) {
      batches.push_back({first_row, rows, {}, {}});
    }
    batches.back().from.push_back(from);
    batches.back().to.push_back(to);
    first_row += rows;
  }
  return batches;
}

/// What both kinds of layer do for a batch, around their own kernel.
class Recurrence {
 public:
  Recurrence(Graph& graph, const StillframeStateStore& store, const Batch& batch)
      : graph_(graph), context_(graph.context()), store_(store), batch_(batch) {}

  /// Some columns of the batch's rows: [count, rows, sequences].
  ggml_tensor* columns(const StillframeTensor& tensor, int first, int count) const {
    return ggml_reshape_3d(context_, load(graph_, columns_of(own_rows(tensor), first, count)),
                           count, batch_.rows, batch_.count());
  }

  /// The causal convolution and SiLU, whose result `heads` then gives out. `bias` may be left out.
  void convolve(const StillframeTensor& x, const StillframeTensor& taps,
                const StillframeTensor& bias) {
    const int channels = channels_of(shape());
    const int earlier = shape().taps - 1;
    ggml_tensor* const history =
        ggml_reshape_3d(context_, recall(store_.histories, history_floats(shape())), channels,
                        earlier, batch_.count());
    ggml_tensor* const window = ggml_concat(context_, history, columns(x, 0, channels), 1);
    const auto window_from = [&](int first_row, int rows) {
      return ggml_view_3d(context_, window, channels, rows, batch_.count(), window->nb[1],
                          window->nb[2], first_row * window->nb[1]);
    };
    const auto term = [&](int tap) {
      return ggml_mul(context_, window_from(tap, batch_.rows), load(graph_, rows_of(taps, tap, 1)));
    };
    ggml_tensor* sum = term(0);
    for (int tap = 1; tap <= earlier; ++tap) sum = ggml_add(context_, sum, term(tap));
    if (bias.memory) sum = ggml_add(context_, sum, load(graph_, bias));
    mixed_ = ggml_silu(context_, sum);
    new_history_ = window_from(batch_.rows, earlier);
  }

  /// The next `count` heads of the convolution's channels: [size, count, rows, sequences].
  ggml_tensor* heads(int size, int count) {
    const std::size_t offset = next_channel_ * sizeof(float);
    next_channel_ += size * count;
    return ggml_cont(context_,
                     ggml_view_4d(context_, mixed_, size, count, batch_.rows, batch_.count(),
                                  size * sizeof(float), mixed_->nb[1], mixed_->nb[2], offset));
  }

  ggml_tensor* padded(ggml_tensor* x, int first_size, int second_size = 0) const {
    const auto more = [&](int size, int axis) {
      return std::max(size - static_cast<int>(x->ne[axis]), 0);
    };
    const int first = more(first_size, 0);
    const int second = more(second_size, 1);
    return first + second == 0 ? x : ggml_pad(context_, x, first, second, 0, 0);
  }

  /// The states that the sequences start from: [state_size, head_size, heads, sequences].
  ggml_tensor* states(int state_size, int head_size) const {
    return padded(
        ggml_reshape_4d(context_, recall(store_.states, state_floats(shape())), shape().state_size,
                        shape().head_size, shape().heads, batch_.count()),
        state_size, head_size);
  }

  /// A kernel's outputs, without their padding: [head_size, heads, rows, sequences].
  ggml_tensor* outputs(ggml_tensor* result, const ggml_tensor* padded_x) const {
    return ggml_view_4d(context_, result, shape().head_size, shape().heads, batch_.rows,
                        batch_.count(), padded_x->nb[1], padded_x->nb[2], padded_x->nb[3], 0);
  }

  /// Records it all. The kernel's `result` holds the final states after its outputs.
  void finish(ggml_tensor* y, const StillframeTensor& out, ggml_tensor* result,
              const ggml_tensor* padded_states) const {
    ggml_tensor* const new_states =
        ggml_view_4d(context_, result, shape().state_size, shape().head_size, shape().heads,
                     batch_.count(), padded_states->nb[1], padded_states->nb[2],
                     padded_states->nb[3], ggml_nbytes(result) - ggml_nbytes(padded_states));
    graph_.record({assign(graph_, y, own_rows(out)), save(store_.states, new_states),
                   save(store_.histories, new_history_)});
  }

 private:
  const StillframeStateShape& shape() const { return store_.shape; }

  StillframeTensor own_rows(const StillframeTensor& tensor) const {
    return rows_of(tensor, batch_.first_row, batch_.rows * batch_.count());
  }

  ggml_tensor* slots_of(const Heap::Block& block, std::int64_t floats) const {
    return block.hold(ggml_new_tensor_2d(context_, GGML_TYPE_F32, floats, shape().slots));
  }

  ggml_tensor* recall(const Heap::Block& block, std::int64_t floats) const {
    if (!batch_.is_blank())
      return ggml_get_rows(context_, slots_of(block, floats), graph_.indices(batch_.from));
    return ggml_fill_inplace(
        context_, ggml_new_tensor_2d(context_, GGML_TYPE_F32, floats, batch_.count()), 0);
  }

  ggml_tensor* save(const Heap::Block& block, ggml_tensor* values) const {
    const std::int64_t floats = ggml_nelements(values) / batch_.count();
    if (!ggml_is_contiguous(values)) values = ggml_cont(context_, values);
    return ggml_set_rows(context_, slots_of(block, floats),
                         ggml_reshape_2d(context_, values, floats, batch_.count()),
                         graph_.indices(batch_.to));
  }

  Graph& graph_;
  ggml_context* context_;
  const StillframeStateStore& store_;
  const Batch& batch_;
  ggml_tensor* mixed_ = nullptr;  // [channels, rows, sequences]
  ggml_tensor* new_history_ = nullptr;
  int next_channel_ = 0;
};

/// -exp(A_log): [1, heads]
ggml_tensor* negative_rates(Graph& graph, const StillframeTensor& log_rates) {
  ggml_context* const context = graph.context();
  return ggml_reshape_2d(context,
                         ggml_scale(context, ggml_exp(context, load(graph, log_rates)), -1), 1,
                         log_rates.columns);
}

}  // namespace

bool can_keep(const StillframeStateShape& shape) {
  return shape.taps >= 2 && shape.taps <= kMaxTaps && shape.state_size <= 2 * kScanStateStep;
}

std::int64_t state_bytes(const StillframeStateShape& shape) {
  return std::int64_t{sizeof(float)} * shape.slots * (state_floats(shape) + history_floats(shape));
}

StillframeStateStore make_state_store(Device& device, const StillframeStateShape& shape) {
  const auto take = [&](std::int64_t floats) {
    return device.take_store(std::int64_t{sizeof(float)} * shape.slots * floats);
  };
  return {shape, take(state_floats(shape)), take(history_floats(shape))};
}

bool can_scan(Device& device) {
  return device.can_run([](ggml_context* context) {
    const auto floats = [&](int size, int count = 1) {
      return ggml_new_tensor_2d(context, GGML_TYPE_F32, size, count);
    };
    return ssm_scan(context, {.states = floats(kScanStateStep, scan_head_step(kScanStateStep)),
                              .x = floats(scan_head_step(kScanStateStep)),
                              .dt = floats(1),
                              .a = floats(1),
                              .b = floats(kScanStateStep),
                              .c = floats(kScanStateStep),
                              .state_indices = ggml_new_tensor_1d(context, GGML_TYPE_I32, 1)});
  });
}

void scan(Graph& graph, const StillframeScan& call) {
  const StillframeStateShape& shape = call.store->shape;
  const int state_size = GGML_PAD(shape.state_size, kScanStateStep);
  const int head_size = GGML_PAD(shape.head_size, scan_head_step(state_size));
  for (const Batch& batch : batches_of(call.sequences, call.sequence_count)) {
    ggml_context* const context = graph.context();
    Recurrence layer(graph, *call.store, batch);
    layer.convolve(call.x, call.taps, call.bias);
    ggml_tensor* const x = layer.heads(shape.head_size, shape.heads);
    std::vector<std::int32_t> in_order(batch.count());
    std::iota(in_order.begin(), in_order.end(), 0);
    const ScanOperands operands{
        .states = layer.states(state_size, head_size),
        .x = layer.padded(x, head_size),
        .dt = ggml_add(context, layer.columns(call.x, channels_of(shape), shape.heads),
                       load(graph, call.step_bias)),
        .a = negative_rates(graph, call.log_rates),
        .b = layer.padded(layer.heads(shape.state_size, shape.groups), state_size),
        .c = layer.padded(layer.heads(shape.state_size, shape.groups), state_size),
        .state_indices = graph.indices(in_order)};
    ggml_tensor* const result = ssm_scan(context, operands);
    ggml_tensor* const skipped =
        ggml_mul(context, x, ggml_reshape_2d(context, load(graph, call.skip), 1, shape.heads));
    layer.finish(ggml_add(context, layer.outputs(result, operands.x), skipped), call.out, result,
                 operands.states);
  }
}

bool can_run_delta_rule(Device& device, const StillframeDeltaRule& call) {
  const int size = padded_delta_size(call.state_size, call.out.columns / call.step_bias.columns);
  return device.can_run([&](ggml_context* context) {
    ggml_tensor* const head = ggml_new_tensor_1d(context, GGML_TYPE_F32, size);
    ggml_tensor* const gate = ggml_new_tensor_1d(context, GGML_TYPE_F32, 1);
    return gated_delta_net(context, {ggml_new_tensor_2d(context, GGML_TYPE_F32, size, size), head,
                                     head, head, gate, gate});
  });
}

void delta_rule(Graph& graph, const StillframeDeltaRule& call) {
  const StillframeStateShape& shape = call.store->shape;
  const int size = padded_delta_size(shape.state_size, shape.head_size);
  const auto key_size = static_cast<float>(shape.state_size);
  for (const Batch& batch : batches_of(call.sequences, call.sequence_count)) {
    ggml_context* const context = graph.context();
    Recurrence layer(graph, *call.store, batch);
    layer.convolve(call.x, call.taps, {});

    // The next q or k, of that length, and repeated for each head: ggml would give head h the group
    // h % groups.
    const auto key_heads = [&](float length) {
      ggml_tensor* keys = layer.heads(shape.state_size, shape.groups);
      keys = ggml_rms_norm(context, keys, call.epsilon / key_size);
      keys = layer.padded(ggml_scale(context, keys, length / std::sqrt(key_size)), size);
      const std::int64_t all_groups = ggml_nrows(keys);
      keys = ggml_repeat_4d(context, ggml_reshape_3d(context, keys, size, 1, all_groups), size,
                            shape.heads / shape.groups, all_groups, 1);
      return ggml_reshape_4d(context, keys, size, shape.heads, batch.rows, batch.count());
    };
    const auto for_each_head = [&](ggml_tensor* gates) {
      return ggml_reshape_4d(context, gates, 1, shape.heads, batch.rows, batch.count());
    };
    ggml_tensor* const dt = ggml_softplus(
        context,
        ggml_add(context, layer.columns(call.gates, 0, shape.heads), load(graph, call.step_bias)));
    const DeltaOperands operands{
        .states = layer.states(size, size),
        .q = key_heads(
            std::sqrt(static_cast<float>(size) / key_size)),  // ggml divides by sqrt(size).
        .k = key_heads(1),
        .v = layer.padded(layer.heads(shape.head_size, shape.heads), size),
        .log_decay = ggml_mul(context, for_each_head(dt), negative_rates(graph, call.log_rates)),
        .beta = for_each_head(
            ggml_sigmoid(context, layer.columns(call.gates, shape.heads, shape.heads)))};
    ggml_tensor* const result = gated_delta_net(context, operands);
    layer.finish(layer.outputs(result, operands.v), call.out, result, operands.states);
  }
}

}  // namespace stillframe::ggml
