// Top-k and log-sum-exp, with a block for each row of logits. Each thread holds the best token of
// its own share of the row. The block then takes the best of those k times, and after each round
// only the thread that won has to read its share again.

#include <algorithm>
#include <cmath>

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/ranked.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kMaxRowThreads = kWarp * kWarp;  // One warp can combine the results of all warps.

/// Calls visit(token, logit) for this thread's share of the block's row.
template <class Function>
__device__ void for_each_own_logit(const View& logits, Function visit) {
  const int stride = static_cast<int>(blockDim.x) * kVectorWidth;
#pragma unroll 4
  for (int column = threadIdx.x * kVectorWidth; column < logits.columns; column += stride) {
    const uint4 run = load_run(logits, blockIdx.x, column);
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i) {
      if (column + i < logits.columns) visit(column + i, element(run, i));
    }
  }
}

__device__ Ranked own_best_after(const View& logits, Ranked previous) {
  Ranked best;
  for_each_own_logit(logits, [&](int token, float logit) {
    const Ranked candidate{token, logit};
    if (previous.beats(candidate) && candidate.beats(best)) best = candidate;
  });
  return best;
}

/// `bests` has room for each warp. It must not be written again before another barrier.
__device__ Ranked best_over_block(Ranked own, Ranked* bests) {
  const unsigned lane = threadIdx.x % kWarp;
  own = best_over_warp(own);
  if (lane == 0) store(bests + threadIdx.x / kWarp, own);
  __syncthreads();
  return best_over_warp(lane < blockDim.x / kWarp ? load<Ranked>(bests + lane) : Ranked{});
}

__global__ void __launch_bounds__(kMaxRowThreads) top_logits_kernel(TopLogits work) {
  await_earlier_kernels();
  auto* const bests = shared_memory<Ranked>();  // [2, kWarp]: rounds use the halves in turn.
  auto* const sums = reinterpret_cast<float*>(bests + 2 * kWarp);

  Ranked own = own_best_after(work.logits, {-1, INFINITY});
  float highest = 0;
  for (int rank = 0; rank < work.k; ++rank) {
    const Ranked winner = best_over_block(own, bests + rank % 2 * kWarp);
    if (rank == 0) highest = winner.logit;
    if (threadIdx.x == 0) store(work.top + blockIdx.x * work.k + rank, winner);
    if (own.token == winner.token && rank + 1 < work.k) own = own_best_after(work.logits, winner);
  }

  float sum = 0;
  // Adding 0 * logit turns the sum into a NaN if any logit is not finite.
  for_each_own_logit(work.logits, [&](int, float logit) {
    sum += fast_exp2((logit - highest) * kLog2E) + 0 * logit;
  });
  sum = sum_over_team(sum, static_cast<int>(blockDim.x), sums);
  if (threadIdx.x == 0) store(work.log_sum_exps + blockIdx.x, highest + logf(sum));
}

}  // namespace

void top_logits(Queue queue, const TopLogits& work) {
  static_assert(sizeof(Ranked) == sizeof(StillframeTokenLogit));
  constexpr int kSharedBytes = kWarp * (2 * sizeof(Ranked) + sizeof(float));
  const int threads =
      std::min(round_up(ceil_div(work.logits.columns, kVectorWidth), kWarp), kMaxRowThreads);
  launch(queue, {work.logits.rows, threads, kSharedBytes}, top_logits_kernel, work);
}

}  // namespace stillframe::cuda
