// Which rows of a mixture go to which experts.

#include <cmath>

#include "kernels/launch.cuh"
#include "kernels/ranked.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

/// The whole warp finds the best expert that `last` beats. In a row with a NaN there may be none,
/// and the result is then beyond the experts.
__device__ Ranked next_best(const View& logits, int row, Ranked last) {
  Ranked best;
  for (int expert = flat_index() % kWarp; expert < logits.columns; expert += kWarp) {
    const Ranked own{expert, load_one(logits, row, expert)};
    if (last.beats(own) && own.beats(best)) best = own;
  }
  return best_over_warp(best);
}

/// A warp takes one row.
__global__ void choose_experts_kernel(Routes routes, View logits, View scales) {
  const int row = flat_index() / kWarp;
  const bool writes = flat_index() % kWarp == 0;
  await_earlier_kernels();
  if (row >= routes.rows) return;
  int* const chosen = routes.chosen + row * routes.top_k;
  float* const weights = routes.weights + row * routes.top_k;
  Ranked last{-1, INFINITY};
  float highest = 0;
  float total = 0;
  for (int rank = 0; rank < routes.top_k; ++rank) {
    last = next_best(logits, row, last);
    if (rank == 0) highest = last.logit;
    const bool is_found = last.token < routes.experts;
    const float weight = is_found ? expf(last.logit - highest) : NAN;
    total += weight;
    if (!writes) continue;
    store(chosen + rank, last.token);
    store(weights + rank, scales && is_found ? weight * load_one(scales, 0, last.token) : weight);
  }
  for (int rank = 0; writes && rank < routes.top_k; ++rank) {
    store(weights + rank, load<float>(weights + rank) / total);
  }
}

/// A thread takes one expert. No row visits an expert twice.
__global__ void list_visits_kernel(Routes routes) {
  const int expert = flat_index();
  await_earlier_kernels();
  if (expert >= routes.experts) return;
  int count = 0;
  for (int visit = 0; visit < routes.rows * routes.top_k; ++visit) {
    if (load<int>(routes.chosen + visit) == expert)
      store(routes.lists + expert * routes.rows + count++, visit);
  }
  store(routes.counts + expert, count);
}

}  // namespace

void choose_experts(Queue queue, const Routes& routes, View logits, View scales) {
  launch(queue, flat_grid(std::int64_t{routes.rows} * kWarp), choose_experts_kernel, routes, logits,
         scales);
}

void list_visits(Queue queue, const Routes& routes) {
  launch(queue, flat_grid(routes.experts), list_visits_kernel, routes);
}

}  // namespace stillframe::cuda
