// The causal convolution before Mamba-2's scan and the delta rule, with a thread for each output.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

__device__ ScanRun run_of(const Scan& work, int row) {
  int first = 0;
  for (int end = work.run_count; end - first > 1;) {
    const int middle = (first + end) / 2;
    (load<ScanRun>(work.runs + middle).first_row <= row ? first : end) = middle;
  }
  return load<ScanRun>(work.runs + first);
}

__global__ void convolve_kernel(Scan work) {
  const StateView& state = work.state;
  const int channels = state.channels();
  const int channel = flat_index() % channels;
  await_earlier_kernels();
  if (flat_index() / channels >= work.x.rows) return;
  const ScanRun run = run_of(work, flat_index() / channels);
  const int own_row = flat_index() / channels - run.first_row;
  const int earlier = state.shape.taps - 1;
  const auto history = [&](int slot, int row) {
    return state.slots + slot * state.slot_floats() + state.matrix_floats() + row * channels +
           channel;
  };
  const auto input = [&](int row) {
    if (row >= 0) return load_one(work.x, run.first_row + row, channel);
    return run.from < 0 ? 0.0F : load<float>(history(run.from, earlier + row));
  };
  const auto convolve_row = [&](int row) {
    float sum = load_one(work.conv_bias, 0, channel);
    for (int tap = 0; tap <= earlier; ++tap) {
      sum += load_one(work.conv_weight, tap, channel) * input(row + tap - earlier);
    }
    store(work.mixed + std::int64_t{run.first_row + row} * channels + channel,
          times_sigmoid(sum, sum));
  };

  if (own_row >= earlier) convolve_row(own_row);
  if (own_row > 0) return;
  // `from` and `to` may be one slot. So one thread takes all the rows that read the history, and
  // then overwrites it, oldest first.
  for (int row = 0; row < min(earlier, run.rows); ++row) convolve_row(row);
  for (int row = 0; row < earlier; ++row)
    store(history(run.to, row), input(run.rows + row - earlier));
}

}  // namespace

void convolve(Queue queue, const Scan& work) {
  launch(queue, flat_grid(std::int64_t{work.x.rows} * work.state.channels()), convolve_kernel,
         work);
}

}  // namespace stillframe::cuda
