#include "platform/cpu/recurrent/convolution.h"

#include <algorithm>

#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/recurrent/convolution.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

void convolve_channels(const RecurrentJob& job, const ConvolutionWeights& convolution, int first,
                       int count) {
  const StateShape& shape = job.store.shape();
  const int earlier = shape.conv_kernel - 1;
  const float* const history = job.store.history(job.sequence.from);
  // Null for a row before the sequence's start.
  const auto input = [&](int row) -> const float* {
    if (row >= 0) return host_row(job.x, job.first_row + row) + first;
    return history ? history + (earlier + row) * shape.channels() + first : nullptr;
  };

  for (int row = 0; row < job.sequence.rows; ++row) {
    float* const out = host_row(job.mixed, job.first_row + row) + first;
    if (convolution.bias) {
      std::copy_n(host_row(convolution.bias, 0) + first, count, out);
    } else {
      std::fill_n(out, count, 0.0F);
    }
    for (int tap = 0; tap < shape.conv_kernel; ++tap) {
      const float* const x = input(row + tap - earlier);
      if (!x) continue;
      const float* const weights = host_row(convolution.weight, tap) + first;
      for_each_vector(count, [&](auto tag, int i) HWY_ATTR {
        const auto sum = hn::LoadU(tag, out + i);
        hn::StoreU(hn::MulAdd(hn::LoadU(tag, x + i), hn::LoadU(tag, weights + i), sum), tag,
                   out + i);
      });
    }
    for_each_vector(count, [&](auto tag, int i) HWY_ATTR {
      hn::StoreU(self_gated(tag, hn::LoadU(tag, out + i), hn::Set(tag, 1)), tag, out + i);
    });
  }

  // The last inputs are saved oldest first, which is safe even when `from` and `to` are one slot.
  for (int row = 0; row < earlier; ++row) {
    float* const kept = job.store.history(job.sequence.to) + row * shape.channels() + first;
    if (const float* const x = input(job.sequence.rows + row - earlier)) {
      std::copy_n(x, count, kept);
    } else {
      std::fill_n(kept, count, 0.0F);
    }
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(convolve_channels);

void convolve(const RecurrentBatch& batch, const ConvolutionWeights& weights,
              const Threads& threads) {
  constexpr int kChannelsPerTask = 512;  // So that the convolution's window stays in the L1 cache.
  const int channels = batch.store.shape().channels();
  const auto work = [&](const RecurrentJob& job, int task) {
    const int first = task * kChannelsPerTask;
    HWY_DYNAMIC_DISPATCH(convolve_channels)(job, weights, first,
                                            std::min(kChannelsPerTask, channels - first));
  };
  for_each_job(batch, ceil_div(channels, kChannelsPerTask), threads, work);
}

}  // namespace stillframe::cpu
#endif
