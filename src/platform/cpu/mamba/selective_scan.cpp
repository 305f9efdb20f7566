#include "platform/cpu/mamba/selective_scan.h"

#include "platform/cpu/mamba/kernels.h"

namespace stillframe::cpu {

void selective_scan(const Tensor& x, const ScanWeights& weights, const SlotStore& store,
                    std::span<const ScanSequence> sequences, const Tensor& mixed, const Tensor& y,
                    const Threads& threads) {
  const StateShape& shape = store.shape();
  expect(x.columns() == shape.channels() + shape.heads, "x, B, C and dt");
  const auto job_of = [&](int index) {
    int first_row = 0;
    for (const ScanSequence& before : sequences.first(index)) first_row += before.rows;
    return ScanJob{weights, store, sequences[index], x, mixed, y, first_row};
  };
  const int count = static_cast<int>(sequences.size());

  constexpr int kChannelsPerTask = 512;  // So that the convolution's window stays in the L1 cache.
  const int blocks = ceil_div(shape.channels(), kChannelsPerTask);
  threads.run(count * blocks, [&](int task) {
    const int first = task % blocks * kChannelsPerTask;
    convolve_channels(job_of(task / blocks), first,
                      std::min(kChannelsPerTask, shape.channels() - first));
  });

  // A task's heads share the work on B and C, and their SSM state stays in the L2 cache.
  constexpr int kHeadsPerTask = 4;
  const int group_heads = shape.heads / shape.groups;
  const int runs = ceil_div(group_heads, kHeadsPerTask);
  const int tasks = shape.groups * runs;
  threads.run(count * tasks, [&](int task) {
    const int first = task % runs * kHeadsPerTask;
    scan_heads(job_of(task / tasks), task % tasks / runs * group_heads + first,
               std::min(kHeadsPerTask, group_heads - first));
  });
}

}  // namespace stillframe::cpu
