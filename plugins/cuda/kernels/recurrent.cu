// Mamba-2's selective scan and the gated delta rule. In both, a token decays a head's state, adds
// key * change to each column, and reads the column with its query. Mamba-2 calls those B and C.
//
// A block takes some columns of one head through a sequence, a chunk of tokens at a time. First
// each team of lanes prepares one token in shared memory, which is where all the slow work is:
// reading memory, norms and exponentials. Then each team takes one column, which stays in its
// registers, through the chunk. Only a few multiply-adds for each token have to wait for the token
// before.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kTeamLanes = 8;
constexpr int kTeams = 16;  // So a block has this many columns, and a chunk this many tokens.

enum class Rule { kSelectiveScan, kDelta };

__device__ int team() { return static_cast<int>(threadIdx.x) / kTeamLanes; }
__device__ int lane() { return static_cast<int>(threadIdx.x) % kTeamLanes; }

/// A lane's share of a vector of up to `Size` floats. Its entry i is the vector's
/// i * kTeamLanes + lane(), and those beyond the vector's end are zero.
template <int Size>
struct Share {
  static constexpr int kEntries = Size / kTeamLanes;

  __device__ void read(const float* from, int size) {
#pragma unroll
    for (int i = 0; i < kEntries; ++i) {
      const int n = i * kTeamLanes + lane();
      entries[i] = n < size ? load<float>(from + n) : 0.0F;
    }
  }
  __device__ void write(float* to, int size) const {
#pragma unroll
    for (int i = 0; i < kEntries; ++i) {
      const int n = i * kTeamLanes + lane();
      if (n < size) store(to + n, entries[i]);
    }
  }

  // In shared memory a lane's entries lie in fours, so that a team reads all banks at once.
  __device__ void stage(float4* to, float scale) const {
#pragma unroll
    for (int i = 0; i < kEntries; i += 4) {
      store(to + i / 4 * kTeamLanes + lane(),
            float4{scale * entries[i], scale * entries[i + 1], scale * entries[i + 2],
                   scale * entries[i + 3]});
    }
  }
  __device__ static Share staged(const float4* from) {
    Share share;
#pragma unroll
    for (int i = 0; i < kEntries; i += 4) {
      const auto four = load<float4>(from + i / 4 * kTeamLanes + lane());
      share.entries[i] = four.x;
      share.entries[i + 1] = four.y;
      share.entries[i + 2] = four.z;
      share.entries[i + 3] = four.w;
    }
    return share;
  }

  /// Of the whole vectors. All lanes of the warp must call it.
  __device__ float dot(const Share& other) const {
    float sums[4] = {};
#pragma unroll
    for (int i = 0; i < kEntries; ++i) sums[i % 4] += entries[i] * other.entries[i];
    float sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
#pragma unroll
    for (int distance = 1; distance < kTeamLanes; distance *= 2) {
      sum += __shfl_xor_sync(kAllLanes, sum, distance);
    }
    return sum;
  }

  float entries[kEntries] = {};
};

/// A token in shared memory.
template <int Size>
struct Token {
  float4 key[Size / 4];
  float4 query[Size / 4];
  float values[kTeams];  ///< For the block's columns.
  float decay;
  float gain;  ///< Of the change: Mamba-2's dt, or the delta rule's beta.
};

/// The columns of a block.
struct Columns {
  __device__ explicit Columns(const Scan& work) {
    const StillframeStateShape& shape = work.state.shape;
    const int blocks_per_head = ceil_div(shape.head_size, kTeams);
    const int within_head = blockIdx.x % blocks_per_head * kTeams;
    run = load<ScanRun>(work.runs + blockIdx.x / blocks_per_head / shape.heads);
    head = blockIdx.x / blocks_per_head % shape.heads;
    first = head * shape.head_size + within_head;
    count = min(kTeams, shape.head_size - within_head);
  }

  ScanRun run;
  int head;
  int first;  ///< Among all heads' columns.
  int count;
};

template <Rule Kind, int Size>
__device__ void prepare(const Scan& work, const Columns& columns, int row, Token<Size>& token) {
  constexpr bool kIsDelta = Kind == Rule::kDelta;
  const StillframeStateShape& shape = work.state.shape;
  const int head = columns.head;
  const int key_width = shape.groups * shape.state_size;
  // A row is x, B and C in Mamba-2, and q, k and v in the delta rule.
  const float* const mixed = work.mixed + std::int64_t{row} * work.state.channels();
  const float* const values = mixed + (kIsDelta ? 2 * key_width : 0) + columns.first;
  const float* const own_key = mixed + (kIsDelta ? key_width : work.state.inner_width()) +
                               head * shape.groups / shape.heads * shape.state_size;
  Share<Size> key;
  Share<Size> query;
  key.read(own_key, shape.state_size);
  query.read(own_key + (kIsDelta ? -key_width : key_width), shape.state_size);
  for (int i = lane(); i < kTeams; i += kTeamLanes) {
    store(&token.values[i], i < columns.count ? load<float>(values + i) : 0.0F);
  }

  const float raw = load_one(work.dt_bias, 0, head) +
                    (kIsDelta ? load_one(work.gates, row, head)
                              : load_one(work.x, row, work.state.channels() + head));
  const float dt = fmaxf(raw, 0) + log1pf(expf(-fabsf(raw)));  // softplus
  if (lane() == 0) {
    store(&token.decay, expf(-dt * expf(load_one(work.A_log, 0, head))));
    store(&token.gain,
          kIsDelta ? times_sigmoid(1, load_one(work.gates, row, shape.heads + head)) : dt);
  }
  key.stage(token.key, kIsDelta ? rsqrtf(work.epsilon + key.dot(key)) : 1);
  query.stage(token.query,
              kIsDelta ? rsqrtf((work.epsilon + query.dot(query)) * shape.state_size) : 1);
}

/// Updates a column of the state, and returns its output. `skip` is Mamba-2's D.
template <Rule Kind, int Size>
__device__ float advance(Share<Size>& column, const Token<Size>& token, float skip) {
  const auto key = Share<Size>::staged(token.key);
  const auto value = load<float>(&token.values[team()]);
  const auto decay = load<float>(&token.decay);
  const float recalled = Kind == Rule::kDelta ? decay * column.dot(key) : 0;
  const float change = load<float>(&token.gain) * (value - recalled);
#pragma unroll
  for (int i = 0; i < Share<Size>::kEntries; ++i) {
    column.entries[i] = decay * column.entries[i] + change * key.entries[i];
  }
  return skip * value + column.dot(Share<Size>::staged(token.query));
}

template <Rule Kind, int Size>
__global__ void __launch_bounds__(kTeams* kTeamLanes) recurrent_kernel(Scan work) {
  await_earlier_kernels();
  const Columns columns(work);
  const ScanRun run = columns.run;
  const StateView& state = work.state;
  const int index = columns.first + team();
  const int size = team() < columns.count ? state.shape.state_size : 0;
  const auto stored = [&](int slot) {
    return state.slots + slot * state.slot_floats() + std::int64_t{index} * size;
  };
  const float skip = load_one(work.D, 0, columns.head);
  auto* const chunk = shared_memory<Token<Size>>();

  Share<Size> column;
  if (run.from >= 0) column.read(stored(run.from), size);
  for (int row = run.first_row, end = row + run.rows; row < end; row += kTeams) {
    prepare<Kind>(work, columns, min(row + team(), end - 1), chunk[team()]);
    __syncthreads();
#pragma unroll 4
    for (int i = 0; i < min(kTeams, end - row); ++i) {
      const float y = advance<Kind>(column, chunk[i], skip);
      if (lane() == 0 && size > 0) store_one(work.out, row + i, index, y);
    }
    __syncthreads();
  }
  column.write(stored(run.to), size);
}

template <Rule Kind, int Size = kMaxStateSize / 2>
void launch_rule(Queue queue, const Scan& work) {
  const StillframeStateShape& shape = work.state.shape;
  if constexpr (Size < kMaxStateSize) {
    if (shape.state_size > Size) return launch_rule<Kind, kMaxStateSize>(queue, work);
  }
  const auto blocks =
      std::int64_t{work.run_count} * shape.heads * ceil_div(shape.head_size, kTeams);
  launch(queue, {blocks, kTeams * kTeamLanes, kTeams * sizeof(Token<Size>)},
         recurrent_kernel<Kind, Size>, work);
}

}  // namespace

void selective_scan(Queue queue, const Scan& work) {
  launch_rule<Rule::kSelectiveScan>(queue, work);
}

void delta_rule(Queue queue, const Scan& work) { launch_rule<Rule::kDelta>(queue, work); }

}  // namespace stillframe::cuda
