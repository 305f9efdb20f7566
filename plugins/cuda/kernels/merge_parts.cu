// The second kernel of split-KV attention: it merges the partial softmaxes that several blocks
// computed over one query's keys.

#include <cfloat>

#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

// A warp takes a slab of one head's columns, and its lanes go through eight parts at a time.
constexpr int kSlabRuns = 4;
constexpr int kSlab = kSlabRuns * kVectorWidth;

struct Partial {
  float base = -FLT_MAX;
  float total = 0;
  float sums[kVectorWidth] = {};

  __device__ void add(const Partial& other) {
    const float top = fmaxf(base, other.base);
    const float own_scale = fast_exp2(base - top);
    const float other_scale = fast_exp2(other.base - top);
    base = top;
    total = total * own_scale + other.total * other_scale;
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i)
      sums[i] = sums[i] * own_scale + other.sums[i] * other_scale;
  }

  __device__ Partial of_other_lane(int distance) const {
    Partial other{__shfl_xor_sync(kAllLanes, base, distance),
                  __shfl_xor_sync(kAllLanes, total, distance)};
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i)
      other.sums[i] = __shfl_xor_sync(kAllLanes, sums[i], distance);
    return other;
  }
};

__device__ Partial load_partial(const Attention& attention, int partial, int column) {
  const auto scales = load<float2>(attention.partial_scales + partial);
  const float* const sums = attention.partial_sums + partial * attention.kv.stored_size() + column;
  const auto low = load<float4>(sums);
  const auto high = load<float4>(sums + kVectorWidth / 2);
  return {scales.x, scales.y, {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

__global__ void merge_parts_kernel(Attention attention, int split_row_count) {
  const KvView& kv = attention.kv;
  const int slabs = ceil_div(kv.head_size, kSlab);
  const int warp = flat_index() / kWarp;
  const int lane = flat_index() % kWarp;
  const int column = warp % slabs * kSlab + lane % kSlabRuns * kVectorWidth;
  const int head = warp / slabs % kv.heads;
  const int index = warp / slabs / kv.heads;
  await_earlier_kernels();
  if (index >= split_row_count) return;

  const auto split = load<SplitRow>(attention.split_rows + index);
  Partial merged;
  if (column < kv.head_size) {
#pragma unroll 4
    for (int part = lane / kSlabRuns; part < split.parts; part += kWarp / kSlabRuns) {
      merged.add(load_partial(attention, (split.first_partial + part) * kv.heads + head, column));
    }
  }
#pragma unroll
  for (int distance = kSlabRuns; distance < kWarp; distance *= 2) {
    merged.add(merged.of_other_lane(distance));
  }
  if (lane >= kSlabRuns || column >= kv.head_size) return;

  const int query_head = head * attention.group + split.row % attention.group;
  store_run(attention.out.at(split.row / attention.group, query_head * kv.head_size + column),
            kv.head_size - column,
            make_run([&](int i) { return __fdividef(merged.sums[i], merged.total); }));
}

}  // namespace

void merge_parts(Queue queue, const Attention& attention, int split_row_count) {
  const std::int64_t warps =
      std::int64_t{split_row_count} * attention.kv.heads * ceil_div(attention.kv.head_size, kSlab);
  launch(queue, flat_grid(warps * kWarp), merge_parts_kernel, attention, split_row_count);
}

}  // namespace stillframe::cuda
