// Paged attention for heads that are too wide for the tensor cores' kernel, as in Gemma 4's full
// layers. A warp takes one row of a tile, and goes through its keys with an online softmax.

#include <cfloat>

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kLaneRuns = kMaxHeadSize / kWarp / kVectorWidth;

/// Calls visit(run, column) for this lane's runs of a head.
template <class Function>
__device__ void for_each_run(Function visit) {
#pragma unroll
  for (int run = 0; run < kLaneRuns; ++run)
    visit(run, (run * kWarp + flat_index() % kWarp) * kVectorWidth);
}

struct Softmax {
  float base = -FLT_MAX;  ///< A weight is 2^(score - base).
  float total = 0;
  float sums[kLaneRuns][kVectorWidth] = {};

  __device__ void add(float score, const Bf16* value, int size) {
    const float shrink = fast_exp2(base - fmaxf(base, score));
    base = fmaxf(base, score);
    const float weight = fast_exp2(score - base);
    total = total * shrink + weight;
    for_each_run([&](int run, int column) {
      const uint4 values = load_run(value + column, size - column);
#pragma unroll
      for (int i = 0; i < kVectorWidth; ++i)
        sums[run][i] = sums[run][i] * shrink + weight * element(values, i);
    });
  }

  __device__ void write_partial(const Attention& attention, int partial) const {
    const int size = attention.kv.stored_size();
    if (flat_index() % kWarp == 0) store(attention.partial_scales + partial, float2{base, total});
    for_each_run([&](int run, int column) {
      if (column >= size) return;
#pragma unroll
      for (int i = 0; i < kVectorWidth; ++i)
        store(attention.partial_sums + partial * size + column + i, sums[run][i]);
    });
  }
};

__global__ void attend_wide_kernel(Attention attention, int tile_count) {
  const KvView& kv = attention.kv;
  const int warp = flat_index() / kWarp;
  const int row = warp % kShortTile;
  const int head = warp / kShortTile % kv.heads;
  const int tile_index = warp / kShortTile / kv.heads;
  await_earlier_kernels();
  if (tile_index >= tile_count) return;
  const auto tile = load<AttentionTile>(attention.tiles + tile_index);
  if (row >= tile.rows) return;

  const int query = (tile.first_row + row) / attention.group;
  const int first_column =
      (head * attention.group + (tile.first_row + row) % attention.group) * kv.head_size;
  uint4 queries[kLaneRuns];
  for_each_run([&](int run, int column) {
    queries[run] =
        load_run(attention.queries.at(query, first_column + column), kv.head_size - column);
  });

  const auto visible = load<StillframeKeyRange>(attention.visible + query);
  Softmax softmax;
  for (int key = max(visible.first, tile.first_key); key <= min(visible.last, tile.last_key);
       ++key) {
    const int slot =
        load<int>(attention.stretches + tile.first_stretch + key / kStretch) + key % kStretch;
    float score = 0;
    for_each_run([&](int run, int column) {
      const uint4 keys =
          load_run(kv.keys + kv.offset(head, slot) + column, kv.stored_size() - column);
#pragma unroll
      for (int i = 0; i < kVectorWidth; ++i) score += element(queries[run], i) * element(keys, i);
    });
    softmax.add(sum_over_warp(score) * attention.scale * kLog2E, kv.values + kv.offset(head, slot),
                kv.stored_size());
  }

  if (tile.parts > 1)
    return softmax.write_partial(attention,
                                 (tile.first_partial + row * tile.parts) * kv.heads + head);
  for_each_run([&](int run, int column) {
    store_run(attention.out.at(query, first_column + column), kv.head_size - column,
              make_run([&](int i) { return __fdividef(softmax.sums[run][i], softmax.total); }));
  });
}

}  // namespace

void attend_wide(Queue queue, const Attention& attention, int tile_count) {
  launch(queue, flat_grid(std::int64_t{tile_count} * attention.kv.heads * kShortTile * kWarp),
         attend_wide_kernel, attention, tile_count);
}

}  // namespace stillframe::cuda
