#include <algorithm>

#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kMaxTeam = 512;
constexpr int kMaxTeamWarps = kMaxTeam / kWarp;

/// A team of threads normalises one vector of the weight's width. Each pass reads the vector again,
/// from the cache.
__global__ void __launch_bounds__(kMaxTeam) normalize_kernel(Norm norm, int team) {
  const int width = norm.weight.columns;
  const int vectors_per_row = norm.x.columns / width;
  const int row = flat_index() / team / vectors_per_row;
  const int start = flat_index() / team % vectors_per_row * width;
  const int own_column = flat_index() % team * kVectorWidth;
  await_earlier_kernels();
  if (row >= norm.x.rows) return;

  const auto mean_of = [&](auto term, float* sums) {
    float sum = 0;
    for (int column = own_column; column < width; column += team * kVectorWidth) {
      const uint4 x = load_run(norm.x.at(row, start + column), width - column);
#pragma unroll
      for (int i = 0; i < kVectorWidth; ++i) sum += column + i < width ? term(element(x, i)) : 0.0F;
    }
    return sum_over_team(sum, team, sums) / static_cast<float>(width);
  };
  auto* const sums = shared_memory<float>();
  const float mean = norm.centers ? mean_of([](float x) { return x; }, sums) : 0.0F;
  const float variance =
      mean_of([mean](float x) { return (x - mean) * (x - mean); }, sums + kMaxTeamWarps);
  const float scale = rsqrtf(variance + norm.epsilon);

  for (int column = own_column; column < width; column += team * kVectorWidth) {
    const uint4 x = load_run(norm.x.at(row, start + column), width - column);
    const uint4 weight = load_run(norm.weight, 0, column);
    const uint4 bias = load_run(norm.bias, 0, column);
    store_run(norm.out.at(row, start + column), width - column, make_run([&](int i) {
                return (element(x, i) - mean) * scale * (norm.weight_offset + element(weight, i)) +
                       element(bias, i);
              }));
  }
}

/// A warp sums one row.
__global__ void squared_norms_kernel(View out, View x) {
  const int row = flat_index() / kWarp;
  const int lane = flat_index() % kWarp;
  await_earlier_kernels();
  if (row >= x.rows) return;
  float sum = 0;
  for (int column = lane * kVectorWidth; column < x.columns; column += kWarp * kVectorWidth) {
    const uint4 run = load_run(x, row, column);
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i) sum += element(run, i) * element(run, i);
  }
  sum = sum_over_warp(sum);
  if (lane == 0) store_one(out, row, 0, sum);
}

}  // namespace

void squared_norms(Queue queue, View out, View x) {
  launch(queue, flat_grid(std::int64_t{x.rows} * kWarp), squared_norms_kernel, out, x);
}

void normalize(Queue queue, const Norm& norm) {
  const int team = std::min(round_up(ceil_div(norm.weight.columns, kVectorWidth), kWarp), kMaxTeam);
  const int threads = team == kWarp ? kFlatBlock : team;
  const std::int64_t vectors = norm.x.count() / norm.weight.columns;
  launch(queue, {ceil_div(vectors * team, threads), threads, 2 * kMaxTeamWarps * sizeof(float)},
         normalize_kernel, norm, team);
}

}  // namespace stillframe::cuda
