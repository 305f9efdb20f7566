// Paged attention in the manner of FlashAttention-2, with an online softmax. A block walks through
// its tile's keys in steps. While its warps compute one step, each for its own query rows, the next
// step's keys and values are copied to shared memory.

#include <cfloat>
#include <cmath>

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kWarp;
constexpr int kLanesPerRow = kThreads / kStretch;  // When rows are copied.
constexpr float kHeadroom = 8;                     // Softmax weights stay below 2^kHeadroom.

/// Heads that are narrower than `Width` are padded with zeros.
template <int Width, int Rows>
struct Shape {
  static constexpr int kWidth = Width;
  static constexpr int kKeys = step_keys(Width, Rows);  ///< In a step.
  static constexpr int kWarpRows = Rows / kWarps;
  static constexpr int kBands = kWarpRows / 16;  ///< The tensor cores take 16 rows at a time.

  static constexpr int kPitch = tile_pitch(Width);
  static constexpr int kStage = 2 * kKeys * kPitch;  ///< A step's keys, and then its values.
  static constexpr int kSharedBytes = tile_shared_bytes(Width, Rows);
  static_assert(kSharedBytes <= kMaxSharedBytes);
};

/// Slots outside the tile's keys may hold NaN, which even a weight of zero would pass on. They are
/// never read: zeros take their place.
template <class S>
__device__ void fetch_step(const Attention& attention, const AttentionTile& tile, int head,
                           int first_key, Bf16* stage) {
  const KvView& kv = attention.kv;
  const int own_key = threadIdx.x / kLanesPerRow;
  const int own_column = threadIdx.x % kLanesPerRow * kVectorWidth;
  const int* const stretches = attention.stretches + tile.first_stretch + first_key / kStretch;

  int slots[S::kKeys / kStretch];
#pragma unroll
  for (int i = 0; i < S::kKeys / kStretch; ++i) {
    const int key = first_key + i * kStretch + own_key;
    const bool wanted = key >= tile.first_key && key <= tile.last_key;
    slots[i] = wanted ? load<int>(stretches + i) + own_key : -1;
  }
#pragma unroll
  for (int i = 0; i < S::kKeys / kStretch; ++i) {
    Bf16* const to = stage + (i * kStretch + own_key) * S::kPitch;
#pragma unroll
    for (int start = 0; start < S::kWidth; start += kLanesPerRow * kVectorWidth) {
      const int column = start + own_column;
      if (column >= S::kWidth) break;
      const bool present = slots[i] >= 0 && column < kv.stored_size();
      const std::int64_t from = present ? kv.offset(head, slots[i]) + column : 0;
      copy_async(to + column, kv.keys + from, present);
      copy_async(to + S::kKeys * S::kPitch + column, kv.values + from, present);
    }
  }
}

/// One warp's query rows, in bands of 16. As the tensor cores lay out results, each lane works on
/// two rows of a band, lane / 4 and lane / 4 + 8, which are called its halves.
template <class S>
class WarpRows {
 public:
  __device__ WarpRows(const Attention& attention, const AttentionTile& tile, int head, Bf16* shared)
      : attention_(attention),
        tile_(tile),
        head_(head),
        lane_(threadIdx.x % kWarp),
        first_(threadIdx.x / kWarp * S::kWarpRows),
        buffer_(shared + first_ * S::kPitch) {}

  __device__ void start() {
    if (first_ >= tile_.rows) return;
    for_each_run(attention_.queries, [&](Bf16* shared, const Bf16* query, int count, bool) {
      if (count >= kVectorWidth && is_aligned(query, kVectorBytes)) {
        copy_async(shared, query, true);
      } else {
        store(shared, load_run(query, count));
      }
    });
    for_each_half([&](int band, int half, int row) {
      const auto range =
          load<StillframeKeyRange>(attention_.visible + nearest_row(row) / attention_.group);
      Half& own = halves_[band][half];
      own.visible = {max(range.first, tile_.first_key), min(range.last, tile_.last_key)};
      seen_ = {min(seen_.first, range.first), max(seen_.last, range.last)};
    });
#pragma unroll
    for (int distance = 4; distance < kWarp; distance *= 2) {
      seen_ = {min(seen_.first, __shfl_xor_sync(kAllLanes, seen_.first, distance)),
               max(seen_.last, __shfl_xor_sync(kAllLanes, seen_.last, distance))};
    }
  }

  __device__ void step(int first_key, const Bf16* stage) {
    if (first_key > seen_.last || first_key + S::kKeys <= seen_.first) return;
    Scores scores = {};
    compute_scores(stage, scores);
    mask(first_key, scores);
    raise_bases(scores);
    turn_into_weights(scores);
    add_values(stage + S::kKeys * S::kPitch, scores);
  }

  __device__ void finish() {
    if (first_ >= tile_.rows) return;
    for_each_half([&](int band, int half, int) {
      float& total = halves_[band][half].total;
      total += __shfl_xor_sync(kAllLanes, total, 1);
      total += __shfl_xor_sync(kAllLanes, total, 2);
    });
    if (tile_.parts > 1) {
      write_partials();
    } else {
      write_results();
    }
  }

 private:
  using Scores = float[S::kBands][S::kKeys / 8][4];
  static constexpr int kOwnScores = S::kKeys / 4;  // Of one row.

  struct Half {
    StillframeKeyRange visible{};
    /// A weight is 2^(score - base). Finite, so that a row that has seen no key yet gets no NaN.
    float base = -FLT_MAX;
    float total = 0;  ///< Of this lane's weights, until `finish`.
  };

  /// The i-th of this lane's values for one row, across a sequence of 16x8 result fragments.
  __device__ static float& of_half(float (*results)[4], int half, int i) {
    return results[i / 2][2 * half + i % 2];
  }

  __device__ float log2_scale() const { return attention_.scale * kLog2E; }

  /// Rows beyond the tile's end repeat its last, and are not written.
  __device__ int nearest_row(int row) const {
    return tile_.first_row + min(first_ + row, tile_.rows - 1);
  }

  template <class Function>
  __device__ void for_each_half(Function visit) const {
#pragma unroll
    for (int i = 0; i < 2 * S::kBands; ++i) visit(i / 2, i % 2, i * 8 + lane_ / 4);
  }

  /// Pairs the runs of the warp's buffer with those of `view`.
  template <class Function>
  __device__ void for_each_run(const View& view, Function visit) const {
    const int group = attention_.group;
    const int head_size = attention_.kv.head_size;
#pragma unroll 1
    for (int row = lane_ / kLanesPerRow; row < S::kWarpRows; row += kWarp / kLanesPerRow) {
      const int index = nearest_row(row);
      Bf16* const start = view.at(index / group, (head_ * group + index % group) * head_size);
      for (int column = lane_ % kLanesPerRow * kVectorWidth; column < S::kWidth;
           column += kLanesPerRow * kVectorWidth) {
        visit(buffer_ + row * S::kPitch + column, start + column, head_size - column,
              first_ + row < tile_.rows);
      }
    }
  }

  __device__ void compute_scores(const Bf16* keys, Scores& scores) const {
    const Bf16* const own_query = buffer_ + lane_ % 16 * S::kPitch + lane_ / 16 * 8;
    const Bf16* const own_key = keys + (lane_ / 16 * 8 + lane_ % 8) * S::kPitch + lane_ / 8 % 2 * 8;
#pragma unroll
    for (int column = 0; column < S::kWidth; column += 16) {
      uint4 queries[S::kBands];
#pragma unroll
      for (int band = 0; band < S::kBands; ++band) {
        queries[band] = load_matrices(own_query + band * 16 * S::kPitch + column);
      }
#pragma unroll
      for (int key = 0; key < S::kKeys; key += 16) {
        const uint4 k = load_matrices(own_key + key * S::kPitch + column);
#pragma unroll
        for (int band = 0; band < S::kBands; ++band) {
          multiply_add(scores[band][key / 8], queries[band], {k.x, k.y});
          multiply_add(scores[band][key / 8 + 1], queries[band], {k.z, k.w});
        }
      }
    }
  }

  /// Masks the keys that a row does not attend to. Most steps have none, and return early.
  __device__ void mask(int first_key, Scores& scores) const {
    bool sees_all = true;
    for_each_half([&](int band, int half, int) {
      const StillframeKeyRange visible = halves_[band][half].visible;
      sees_all &= visible.first <= first_key && visible.last >= first_key + S::kKeys - 1;
    });
    if (sees_all) return;
    for_each_half([&](int band, int half, int) {
      const StillframeKeyRange visible = halves_[band][half].visible;
#pragma unroll
      for (int i = 0; i < kOwnScores; ++i) {
        const int key = first_key + i / 2 * 8 + lane_ % 4 * 2 + i % 2;
        if (key < visible.first || key > visible.last) of_half(scores[band], half, i) = -INFINITY;
      }
    });
  }

  /// Lazy rescaling. Any base gives the same softmax, so a row raises its base to the running
  /// maximum only when a score is far above it. That spares most steps from rescaling the sums.
  __device__ void raise_bases(Scores& scores) {
    float bases[S::kBands][2];
    bool any_rises = false;
    for_each_half([&](int band, int half, int) {
      float highest = -INFINITY;
#pragma unroll
      for (int i = 0; i < kOwnScores; ++i) highest = fmaxf(highest, of_half(scores[band], half, i));
      highest = fmaxf(highest, __shfl_xor_sync(kAllLanes, highest, 1));
      highest = fmaxf(highest, __shfl_xor_sync(kAllLanes, highest, 2)) * log2_scale();
      const float base = halves_[band][half].base;
      const bool rises = highest > base + kHeadroom;
      bases[band][half] = rises ? highest : base;
      any_rises |= rises;
    });
    if (!any_rises) return;
    for_each_half([&](int band, int half, int) {
      Half& own = halves_[band][half];
      const float shrink = fast_exp2(own.base - bases[band][half]);
      own.base = bases[band][half];
      own.total *= shrink;
#pragma unroll
      for (int i = 0; i < S::kWidth / 4; ++i) of_half(sums_[band], half, i) *= shrink;
    });
  }

  __device__ void turn_into_weights(Scores& scores) {
    for_each_half([&](int band, int half, int) {
      Half& own = halves_[band][half];
#pragma unroll
      for (int i = 0; i < kOwnScores; ++i) {
        float& score = of_half(scores[band], half, i);
        score = fast_exp2(fmaf(score, log2_scale(), -own.base));
        own.total += score;
      }
    });
  }

  /// The weights stay in registers: two adjacent result fragments have the layout of a left
  /// operand.
  __device__ void add_values(const Bf16* values, const Scores& weights) {
    const Bf16* const own_value = values + lane_ % 16 * S::kPitch + lane_ / 16 * 8;
#pragma unroll
    for (int key = 0; key < S::kKeys; key += 16) {
      uint4 rounded[S::kBands];
#pragma unroll
      for (int band = 0; band < S::kBands; ++band) {
        rounded[band] = make_run([&](int i) { return weights[band][key / 8 + i / 4][i % 4]; });
      }
#pragma unroll
      for (int column = 0; column < S::kWidth; column += 16) {
        const uint4 v = load_matrices_transposed(own_value + key * S::kPitch + column);
#pragma unroll
        for (int band = 0; band < S::kBands; ++band) {
          multiply_add(sums_[band][column / 8], rounded[band], {v.x, v.y});
          multiply_add(sums_[band][column / 8 + 1], rounded[band], {v.z, v.w});
        }
      }
    }
  }

  /// Results pass through shared memory, which turns each lane's scattered pairs into 16-byte
  /// stores.
  __device__ void write_results() const {
    __syncwarp();
    for_each_half([&](int band, int half, int row) {
      const float scale = __fdividef(1, halves_[band][half].total);
#pragma unroll
      for (int i = 0; i < S::kWidth / 8; ++i) {
        const float* const pair = sums_[band][i] + 2 * half;
        store(buffer_ + row * S::kPitch + i * 8 + lane_ % 4 * 2,
              round_pair(pair[0] * scale, pair[1] * scale));
      }
    });
    __syncwarp();
    for_each_run(attention_.out, [](const Bf16* shared, Bf16* out, int count, bool exists) {
      if (exists) store_run(out, count, load<uint4>(shared));
    });
  }

  __device__ void write_partials() const {
    const KvView& kv = attention_.kv;
    for_each_half([&](int band, int half, int row) {
      if (first_ + row >= tile_.rows) return;
      const int partial = (tile_.first_partial + (first_ + row) * tile_.parts) * kv.heads + head_;
      const Half& own = halves_[band][half];
      if (lane_ % 4 == 0) store(attention_.partial_scales + partial, float2{own.base, own.total});
      float* const to = attention_.partial_sums + partial * kv.stored_size() + lane_ % 4 * 2;
#pragma unroll
      for (int i = 0; i < S::kWidth / 8; ++i) {
        const float* const pair = sums_[band][i] + 2 * half;
        if (i * 8 < kv.stored_size()) store(to + i * 8, float2{pair[0], pair[1]});
      }
    });
  }

  const Attention& attention_;
  const AttentionTile& tile_;
  int head_;
  int lane_;
  int first_;     // Within the tile.
  Bf16* buffer_;  // Holds the queries, and at the end the results.

  StillframeKeyRange seen_{INT32_MAX, -1};  // By any of the rows.
  Half halves_[S::kBands][2];
  float sums_[S::kBands][S::kWidth / 8][4] = {};
};

template <class S>
__global__ void __launch_bounds__(kThreads) attend_kernel(Attention attention) {
  await_earlier_kernels();
  const int head = blockIdx.x % attention.kv.heads;
  const auto tile = load<AttentionTile>(attention.tiles + blockIdx.x / attention.kv.heads);
  auto* const stages = shared_memory<Bf16>();
  WarpRows<S> rows(attention, tile, head, stages + 2 * S::kStage);

  int key = tile.first_key / kStretch * kStretch;
  fetch_step<S>(attention, tile, head, key, stages);
  rows.start();
  for (int stage = 0; key <= tile.last_key; key += S::kKeys, stage ^= 1) {
    await_copies();
    __syncthreads();  // This step has arrived, and every warp is done with the one before.
    if (key + S::kKeys <= tile.last_key) {
      fetch_step<S>(attention, tile, head, key + S::kKeys, stages + (stage ^ 1) * S::kStage);
    }
    rows.step(key, stages + stage * S::kStage);
  }
  rows.finish();
}

template <class S>
void launch_shape(Queue queue, const Attention& attention, int tile_count) {
  launch(queue, {std::int64_t{tile_count} * attention.kv.heads, kThreads, S::kSharedBytes},
         attend_kernel<S>, attention);
}

template <int Width>
void launch_width(Queue queue, const Attention& attention, int tile_count, int tile_rows) {
  if (tile_rows == kTallTile)
    return launch_shape<Shape<Width, kTallTile>>(queue, attention, tile_count);
  launch_shape<Shape<Width, kShortTile>>(queue, attention, tile_count);
}

}  // namespace

void attend_tiles(Queue queue, const Attention& attention, int tile_count, int tile_rows) {
  switch (tile_width(attention.kv.head_size)) {
    case 64:
      return launch_width<64>(queue, attention, tile_count, tile_rows);
    case 80:
      return launch_width<80>(queue, attention, tile_count, tile_rows);
    case kMaxTallHeadSize:
      return launch_width<kMaxTallHeadSize>(queue, attention, tile_count, tile_rows);
    default:
      return launch_shape<Shape<kMaxTiledHeadSize, kShortTile>>(queue, attention, tile_count);
  }
}

}  // namespace stillframe::cuda
