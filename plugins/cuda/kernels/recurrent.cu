// The causal convolution, Mamba-2's selective scan and the gated delta rule. Each kernel goes
// through a sequence's tokens in order, and is parallel over its channels.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

/// A thread takes one channel of one sequence.
__global__ void convolve_kernel(Scan work) {
  const StateView& state = work.state;
  const int channels = state.channels();
  const int channel = flat_index() % channels;
  await_earlier_kernels();
  if (flat_index() / channels >= work.run_count) return;
  const auto run = load<ScanRun>(work.runs + flat_index() / channels);
  const int earlier = state.shape.taps - 1;
  const auto history = [&](int slot, int row) {
    return state.slots + slot * state.slot_floats() + state.matrix_floats() + row * channels +
           channel;
  };
  const auto input = [&](int row) {
    if (row >= 0) return load_one(work.x, run.first_row + row, channel);
    return run.from < 0 ? 0.0F : load<float>(history(run.from, earlier + row));
  };

  const float bias = load_one(work.conv_bias, 0, channel);
  for (int row = 0; row < run.rows; ++row) {
    float sum = bias;
    for (int tap = 0; tap <= earlier; ++tap) {
      sum += load_one(work.conv_weight, tap, channel) * input(row + tap - earlier);
    }
    store(work.mixed + std::int64_t{run.first_row + row} * channels + channel,
          times_sigmoid(sum, sum));
  }
  // The last inputs are saved oldest first, which is safe even when `from` and `to` are one slot.
  for (int row = 0; row < earlier; ++row)
    store(history(run.to, row), input(run.rows + row - earlier));
}

/// One column of one head's state, which a warp keeps in its registers while it goes through a
/// sequence.
class Column {
 public:
  __device__ static int sequence(const Scan& work) {
    return flat_index() / kWarp / work.state.inner_width();
  }

  __device__ explicit Column(const Scan& work)
      : run(load<ScanRun>(work.runs + sequence(work))),
        index(flat_index() / kWarp % work.state.inner_width()),
        head(index / work.state.shape.head_size),
        group(head * work.state.shape.groups / work.state.shape.heads),
        work_(work),
        dt_bias_(load_one(work.dt_bias, 0, head)),
        rate_(expf(load_one(work.A_log, 0, head))) {
    if (run.from >= 0)
      for_each([&](float& entry, int n) { entry = load<float>(stored(run.from, n)); });
  }

  /// Calls visit(entry, n) for this lane's entries.
  template <class Function>
  __device__ void for_each(Function visit) {
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      const int n = i * kWarp + flat_index() % kWarp;
      if (n < work_.state.shape.state_size) visit(entries_[i], n);
    }
  }

  /// The sum of term(entry, n) over the whole column.
  template <class Function>
  __device__ float sum(Function term) {
    float total = 0;
    for_each([&](float& entry, int n) { total += term(entry, n); });
    return sum_over_warp(total);
  }

  /// softplus(raw + dt_bias)
  __device__ float dt(float raw) const {
    raw += dt_bias_;
    return fmaxf(raw, 0) + log1pf(expf(-fabsf(raw)));
  }
  __device__ float decay(float step) const { return expf(-step * rate_); }
  __device__ const float* mixed(int row) const {
    return work_.mixed + std::int64_t{row} * work_.state.channels();
  }

  __device__ void write(int row, float y) const {
    if (flat_index() % kWarp == 0) store_one(work_.out, row, index, y);
  }
  __device__ void save() {
    for_each([&](float& entry, int n) { store(stored(run.to, n), entry); });
  }

  const ScanRun run;
  const int index;  ///< Among all heads' columns.
  const int head;
  const int group;

 private:
  static constexpr int kPerLane = kMaxStateSize / kWarp;

  __device__ float* stored(int slot, int n) const {
    const StateView& state = work_.state;
    return state.slots + slot * state.slot_floats() + std::int64_t{index} * state.shape.state_size +
           n;
  }

  const Scan& work_;
  float dt_bias_;
  float rate_;
  float entries_[kPerLane] = {};
};

__global__ void selective_scan_kernel(Scan work) {
  await_earlier_kernels();
  if (Column::sequence(work) >= work.run_count) return;
  Column column(work);
  const StillframeStateShape& shape = work.state.shape;
  const float skip = load_one(work.D, 0, column.head);
  for (int row = column.run.first_row; row < column.run.first_row + column.run.rows; ++row) {
    const float* const b =
        column.mixed(row) + work.state.inner_width() + column.group * shape.state_size;
    const float* const c = b + shape.groups * shape.state_size;
    const auto x = load<float>(column.mixed(row) + column.index);
    const float dt = column.dt(load_one(work.x, row, work.state.channels() + column.head));
    const float decay = column.decay(dt);
    column.for_each(
        [&](float& entry, int n) { entry = decay * entry + dt * x * load<float>(b + n); });
    column.write(
        row, skip * x + column.sum([&](float entry, int n) { return entry * load<float>(c + n); }));
  }
  column.save();
}

__global__ void delta_rule_kernel(Scan work) {
  await_earlier_kernels();
  if (Column::sequence(work) >= work.run_count) return;
  Column column(work);
  const StillframeStateShape& shape = work.state.shape;
  const int key_width = shape.groups * shape.state_size;
  const auto inverse_length = [&](const float* key) {
    return rsqrtf(work.epsilon + column.sum([&](float, int n) {
      return load<float>(key + n) * load<float>(key + n);
    }));
  };
  const auto recall = [&](const float* key) {
    return column.sum([&](float entry, int n) { return entry * load<float>(key + n); });
  };
  for (int row = column.run.first_row; row < column.run.first_row + column.run.rows; ++row) {
    const float* const q = column.mixed(row) + column.group * shape.state_size;
    const float* const k = q + key_width;
    const auto v = load<float>(column.mixed(row) + 2 * key_width + column.index);
    const float decay = column.decay(column.dt(load_one(work.gates, row, column.head)));
    const float k_scale = inverse_length(k);
    const float change = times_sigmoid(v - decay * k_scale * recall(k),
                                       load_one(work.gates, row, shape.heads + column.head));
    column.for_each([&](float& entry, int n) {
      entry = decay * entry + change * k_scale * load<float>(k + n);
    });
    const float q_scale = inverse_length(q) * rsqrtf(static_cast<float>(shape.state_size));
    column.write(row, q_scale * recall(q));
  }
  column.save();
}

Grid column_grid(const Scan& work) {
  return flat_grid(std::int64_t{work.run_count} * work.state.inner_width() * kWarp);
}

}  // namespace

void convolve(Queue queue, const Scan& work) {
  launch(queue, flat_grid(std::int64_t{work.run_count} * work.state.channels()), convolve_kernel,
         work);
}

void selective_scan(Queue queue, const Scan& work) {
  launch(queue, column_grid(work), selective_scan_kernel, work);
}

void delta_rule(Queue queue, const Scan& work) {
  launch(queue, column_grid(work), delta_rule_kernel, work);
}

}  // namespace stillframe::cuda
