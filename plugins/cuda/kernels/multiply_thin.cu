// The matrix product of a few rows (up to 8), which is bound by memory bandwidth: that of a decode
// step, or of the rows that go to one expert.
//
// The weights are the tensor cores' left operand and the few rows of x the right, so eight rows
// cost no more than one. A dot product is the same whatever the order of its terms, so each lane
// feeds in the 8 adjacent inputs that it loaded, and neither operand is staged in shared memory.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/levels.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kWarps = 8;  // They share a block's outputs, and take turns along the inputs.
constexpr int kThreads = kWarps * kWarp;
constexpr int kResults = kThinRows * kThinOutputs;

constexpr int kRuns = 4;  // Loaded at once, which keeps 32 KB of bfloat16 in flight for each block.
constexpr int kLanesPerRow = 4;
constexpr int kTurn = kLanesPerRow * kRuns * kVectorWidth;

/// The weights that a lane loads in one turn: for its output, and for the output eight further on.
struct Turn {
  uint4 upper[kRuns];
  uint4 lower[kRuns];
};

/// The lanes of a row take turns along it, run by run, so that their loads are adjacent.
struct InBfloat16 {
  static constexpr bool kLoadsOnlyWeights = true;

  __device__ static int input_of(int run) {
    return (run * kLanesPerRow + static_cast<int>(threadIdx.x) % kLanesPerRow) * kVectorWidth;
  }

  __device__ static void load_runs(const WeightsView& weights, int output, int start,
                                   uint4 (&runs)[kRuns]) {
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const int input = start + input_of(run);
      if (input < weights.dense.columns) runs[run] = load_weights(weights.dense.at(output, input));
    }
  }
};

/// A lane's runs are one block of levels.
struct In4Bits {
  static_assert(kRuns * kVectorWidth == kLevelBlock);
  static constexpr bool kLoadsOnlyWeights = false;  // Its scales take an ordinary load.

  __device__ static int input_of(int run) {
    return static_cast<int>(threadIdx.x) % kLanesPerRow * kLevelBlock + run * kVectorWidth;
  }

  __device__ static void load_runs(const WeightsView& weights, int output, int start,
                                   uint4 (&runs)[kRuns]) {
    const int input = start + input_of(0);
    if (input >= weights.dense.columns) return;
    const uint4 block = load_weights(levels_at(weights, output, input));
    const float2 scale = load_scale(weights, output, input);
    const std::uint32_t words[] = {block.x, block.y, block.z, block.w};
#pragma unroll
    for (int run = 0; run < kRuns; ++run) runs[run] = run_of_levels(words[run], scale);
  }
};

/// A block's product for kThinOutputs outputs.
template <class Form>
class Product {
 public:
  /// The row of x that this thread feeds in, and the one that it gets a result for.
  __device__ static int fed_row() { return static_cast<int>(threadIdx.x) % kWarp / kLanesPerRow; }
  __device__ static int result_row() { return static_cast<int>(threadIdx.x) / kThinOutputs; }

  /// Starts to load the first weights.
  __device__ Product(const WeightsView& weights, int first_output)
      : weights_(weights), first_output_(first_output), turn_(load_turn(warp() * kTurn)) {}

  /// `x` is the row to feed in, or null. Returns the sum for `result_row` and for the output
  /// threadIdx.x % kThinOutputs, if that row is below kThinRows.
  __device__ float finish(const Bf16* x, int columns) {
    float sums[4] = {};
#pragma unroll 1
    for (int start = warp() * kTurn; start < weights_.dense.columns; start += kWarps * kTurn) {
      add_turn(sums, x, columns, start);
      turn_ = load_turn(start + kWarps * kTurn);
    }

    const int thread = threadIdx.x;
    auto* const shares = shared_memory<float>();  // [kWarps, kThinRows, kThinOutputs]
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int x_row = thread % 4 * 2 + i % 2;
      store(shares + warp() * kResults + x_row * kThinOutputs + fed_row() + i / 2 * 8, sums[i]);
    }
    __syncthreads();
    float sum = 0;
    if (thread >= kResults) return sum;
#pragma unroll
    for (int i = 0; i < kWarps; ++i) sum += load<float>(shares + i * kResults + thread);
    return sum;
  }

 private:
  __device__ static int warp() { return static_cast<int>(threadIdx.x) / kWarp; }

  __device__ Turn load_turn(int start) const {
    // An expert's outputs may end within a block's, and the last expert's end the matrix.
    const auto output = [&](int offset) {
      return min(first_output_ + offset, weights_.dense.rows - 1);
    };
    Turn turn{};
    Form::load_runs(weights_, output(fed_row()), start, turn.upper);
    Form::load_runs(weights_, output(fed_row() + 8), start, turn.lower);
    return turn;
  }

  __device__ void add_turn(float (&sums)[4], const Bf16* x, int columns, int start) const {
    uint4 runs[kRuns] = {};
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const int input = start + Form::input_of(run);
      if (x && input < columns) runs[run] = load<uint4>(x + input);
    }
#pragma unroll
    for (int run = 0; run < kRuns; ++run) {
      const uint4 upper = turn_.upper[run];
      const uint4 lower = turn_.lower[run];
      multiply_add(sums, {upper.x, lower.x, upper.y, lower.y}, {runs[run].x, runs[run].y});
      multiply_add(sums, {upper.z, lower.z, upper.w, lower.w}, {runs[run].z, runs[run].w});
    }
  }

  const WeightsView& weights_;
  int first_output_;
  Turn turn_;
};

__device__ void store_result(const View& out, const Epilogue& epilogue, int row, int output,
                             float sum) {
  store_one(out, row, output,
            finish(epilogue, sum, load_one(epilogue.bias, 0, output),
                   load_one(epilogue.gate, row, output), load_one(epilogue.residual, row, output)));
}

template <class Form>
__global__ void __launch_bounds__(kThreads, 3)
    multiply_thin_kernel(View out, View x, WeightsView weights, Epilogue epilogue) {
  const int first_output = blockIdx.x * kThinOutputs;
  // Where they can, the first weights arrive while the kernels before this one end.
  if constexpr (!Form::kLoadsOnlyWeights) await_earlier_kernels();
  Product<Form> product(weights, first_output);
  if constexpr (Form::kLoadsOnlyWeights) await_earlier_kernels();

  const int fed = Product<Form>::fed_row();
  const float sum = product.finish(fed < x.rows ? x.at(fed, 0) : nullptr, x.columns);
  const int row = Product<Form>::result_row();
  const int output = first_output + threadIdx.x % kThinOutputs;
  if (row < out.rows && output < out.columns) store_result(out, epilogue, row, output, sum);
}

/// A block takes some outputs of one expert, for kThinRows of its visits at a time. The blocks of
/// an expert that has no visits read nothing, and the host need not know which those are.
template <class Form>
__global__ void __launch_bounds__(kThreads, 2)
    multiply_experts_kernel(Routes routes, ExpertProduct work) {
  const int blocks_per_expert = ceil_div(work.out.columns, kThinOutputs);
  const int expert = blockIdx.x / blocks_per_expert;
  const int first_output = blockIdx.x % blocks_per_expert * kThinOutputs;
  const int output = first_output + threadIdx.x % kThinOutputs;
  const int visits_per_row = work.out.rows / work.x.rows;
  await_earlier_kernels();

  const int count = load<int>(routes.counts + expert);
  for (int first = 0; first < count; first += kThinRows) {
    const auto visit = [&](int row) {
      const bool exists = row < kThinRows && first + row < count;
      return exists ? load<int>(routes.lists + expert * routes.rows + first + row) : -1;
    };
    Product<Form> product(work.stack, expert * work.out.columns + first_output);
    const int fed = visit(Product<Form>::fed_row());
    const float sum =
        product.finish(fed >= 0 ? work.x.at(fed / visits_per_row, 0) : nullptr, work.x.columns);
    const int row = visit(Product<Form>::result_row());
    if (row >= 0 && output < work.out.columns)
      store_result(work.out, work.epilogue, row, output, sum);
    __syncthreads();  // The next product overwrites the shared sums.
  }
}

Grid grid_of(std::int64_t blocks) { return {blocks, kThreads, kWarps * kResults * sizeof(float)}; }

}  // namespace

void multiply_thin(Queue queue, View out, View x, const WeightsView& weights,
                   const Epilogue& epilogue) {
  launch(queue, grid_of(ceil_div(out.columns, kThinOutputs)),
         weights.levels ? multiply_thin_kernel<In4Bits> : multiply_thin_kernel<InBfloat16>, out, x,
         weights, epilogue);
}

void multiply_experts(Queue queue, const Routes& routes, const ExpertProduct& product) {
  launch(
      queue, grid_of(std::int64_t{routes.experts} * ceil_div(product.out.columns, kThinOutputs)),
      product.stack.levels ? multiply_experts_kernel<In4Bits> : multiply_experts_kernel<InBfloat16>,
      routes, product);
}

}  // namespace stillframe::cuda
