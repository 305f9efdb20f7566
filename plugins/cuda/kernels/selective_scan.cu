// Mamba-2's causal convolution and selective scan. Both kernels go through a sequence's tokens in
// order, and are parallel over its channels.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"

namespace stillframe::cuda {
namespace {

__device__ float number_at(const View& view, int row, int column) {
  return __uint_as_float(std::uint32_t{load<std::uint16_t>(view.at(row, column))} << 16);
}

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
    if (row >= 0) return number_at(work.x, run.first_row + row, channel);
    return run.from < 0 ? 0.0F : load<float>(history(run.from, earlier + row));
  };

  const float bias = work.conv_bias ? number_at(work.conv_bias, 0, channel) : 0.0F;
  for (int row = 0; row < run.rows; ++row) {
    float sum = bias;
    for (int tap = 0; tap <= earlier; ++tap) {
      sum += number_at(work.conv_weight, tap, channel) * input(row + tap - earlier);
    }
    store(work.mixed + std::int64_t{run.first_row + row} * channels + channel,
          times_sigmoid(sum, sum));
  }
  // The last inputs are saved oldest first, which is safe even when `from` and `to` are one slot.
  for (int row = 0; row < earlier; ++row)
    store(history(run.to, row), input(run.rows + row - earlier));
}

/// A warp takes one column of one head's SSM state, and keeps it in registers.
__global__ void selective_scan_kernel(Scan work) {
  constexpr int kPerLane = kMaxStateSize / kWarp;
  const StateView& state = work.state;
  const int size = state.shape.state_size;
  const int lane = flat_index() % kWarp;
  const int column = flat_index() / kWarp % state.inner_width();
  const int sequence = flat_index() / kWarp / state.inner_width();
  await_earlier_kernels();
  if (sequence >= work.run_count) return;
  const auto run = load<ScanRun>(work.runs + sequence);
  const int head = column / state.shape.head_size;
  const int b = state.inner_width() + head * state.shape.groups / state.shape.heads * size;
  const int c = b + state.shape.groups * size;
  const auto entry = [&](int slot, int n) {
    return state.slots + slot * state.slot_floats() + std::int64_t{column} * size + n;
  };

  float entries[kPerLane];
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    const int n = i * kWarp + lane;
    entries[i] = run.from >= 0 && n < size ? load<float>(entry(run.from, n)) : 0.0F;
  }
  const float dt_bias = number_at(work.dt_bias, 0, head);
  const float rate = expf(number_at(work.A_log, 0, head));
  const float skip = number_at(work.D, 0, head);
  for (int row = run.first_row; row < run.first_row + run.rows; ++row) {
    const float* const mixed = work.mixed + std::int64_t{row} * state.channels();
    const float raw = number_at(work.x, row, state.channels() + head) + dt_bias;
    const float dt = fmaxf(raw, 0) + log1pf(expf(-fabsf(raw)));
    const float decay = expf(-dt * rate);
    const auto x = load<float>(mixed + column);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      if (const int n = i * kWarp + lane; n < size) {
        entries[i] = decay * entries[i] + dt * x * load<float>(mixed + b + n);
        sum += entries[i] * load<float>(mixed + c + n);
      }
    }
    const float y = sum_over_warp(sum) + skip * x;
    if (lane == 0) store(work.out.at(row, column), static_cast<std::uint16_t>(round_pair(y, y)));
  }
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) {
    if (const int n = i * kWarp + lane; n < size) store(entry(run.to, n), entries[i]);
  }
}

}  // namespace

void convolve(Queue queue, const Scan& work) {
  launch(queue, flat_grid(std::int64_t{work.run_count} * work.state.channels()), convolve_kernel,
         work);
}

void selective_scan(Queue queue, const Scan& work) {
  launch(queue, flat_grid(std::int64_t{work.run_count} * work.state.inner_width() * kWarp),
         selective_scan_kernel, work);
}

}  // namespace stillframe::cuda
