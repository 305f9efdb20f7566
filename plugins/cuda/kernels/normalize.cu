#include <algorithm>

#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kMaxTeam = 512;
constexpr int kMaxTeamWarps = kMaxTeam / kWarp;

/// A team is one warp or the whole block. `sums` has room for each warp, and serves only once.
__device__ float sum_over_team(float value, int team, float* sums) {
  value = sum_over_warp(value);
  if (team == kWarp) return value;
  const int lane = threadIdx.x % kWarp;
  if (lane == 0) store(sums + threadIdx.x / kWarp, value);
  __syncthreads();
  return sum_over_warp(lane < team / kWarp ? load<float>(sums + lane) : 0.0F);
}

/// A team takes one vector of the weight's width. It reads it again for each pass, from the cache.
__global__ void __launch_bounds__(kMaxTeam) normalize_kernel(Norm norm, int team) {
  const int width = norm.weight.columns;
  const int vectors_per_row = norm.x.columns / width;
  const int row = flat_index() / team / vectors_per_row;
  const int start = flat_index() / team % vectors_per_row * width;
  const int own_column = flat_index() % team * kRun;
  await_earlier_kernels();
  if (row >= norm.x.rows) return;

  const auto mean_of = [&](auto term, float* sums) {
    float sum = 0;
    for (int column = own_column; column < width; column += team * kRun) {
      const uint4 x = load_run(norm.x.at(row, start + column), width - column);
#pragma unroll
      for (int i = 0; i < kRun; ++i) sum += column + i < width ? term(element(x, i)) : 0.0F;
    }
    return sum_over_team(sum, team, sums) / static_cast<float>(width);
  };
  auto* const sums = shared_memory<float>();
  const float mean = norm.centers ? mean_of([](float x) { return x; }, sums) : 0.0F;
  const float variance =
      mean_of([mean](float x) { return (x - mean) * (x - mean); }, sums + kMaxTeamWarps);
  const float scale = rsqrtf(variance + norm.epsilon);

  for (int column = own_column; column < width; column += team * kRun) {
    const uint4 x = load_run(norm.x.at(row, start + column), width - column);
    const uint4 weight = load_run(norm.weight, 0, column);
    const uint4 bias = load_run(norm.bias, 0, column);
    store_run(norm.out.at(row, start + column), width - column, make_run([&](int i) {
                return (element(x, i) - mean) * scale * element(weight, i) + element(bias, i);
              }));
  }
}

}  // namespace

void normalize(Queue queue, const Norm& norm) {
  const int team = std::min(round_up(ceil_div(norm.weight.columns, kRun), kWarp), kMaxTeam);
  const int threads = team == kWarp ? kFlatBlock : team;
  const std::int64_t vectors = norm.x.count() / norm.weight.columns;
  launch(queue, {ceil_div(vectors * team, threads), threads, 2 * kMaxTeamWarps * sizeof(float)},
         normalize_kernel, norm, team);
}

}  // namespace stillframe::cuda
