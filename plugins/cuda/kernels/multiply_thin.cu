// The matrix product of a decode step (up to 8 rows), which is bound by memory bandwidth.
//
// The weights are the tensor cores' left operand and the few rows of x the right, so eight rows
// cost no more than one. A dot product is the same whatever the order of its terms, so each lane
// feeds in the 8 adjacent inputs that it loaded, and neither operand is staged in shared memory.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

constexpr int kWarps = 8;  // They share a block's outputs, and take turns along the inputs.
constexpr int kThreads = kWarps * kWarp;
constexpr int kResults = kThinRows * kThinOutputs;

constexpr int kStep = 4 * kVectorWidth;  // Four lanes share a row.
constexpr int kSteps = 4;  // Loaded at once, which keeps 32 KB in flight for each block.
constexpr int kTurn = kSteps * kStep;

/// The weights that a lane loads in one turn: for its output, and for the output eight further on.
struct Weights {
  uint4 upper[kSteps];
  uint4 lower[kSteps];
};

__device__ Weights load_turn(const View& weights, int output, int input) {
  Weights turn{};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (input + step * kStep < weights.columns) {
      turn.upper[step] = load_weights(weights.at(output, input + step * kStep));
      turn.lower[step] = load_weights(weights.at(output + 8, input + step * kStep));
    }
  }
  return turn;
}

__device__ void add_turn(float (&sums)[4], const Weights& turn, const View& x, int row, int input) {
  uint4 runs[kSteps] = {};
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (row < x.rows && input + step * kStep < x.columns) {
      runs[step] = load<uint4>(x.at(row, input + step * kStep));
    }
  }
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    const uint4 upper = turn.upper[step];
    const uint4 lower = turn.lower[step];
    multiply_add(sums, {upper.x, lower.x, upper.y, lower.y}, {runs[step].x, runs[step].y});
    multiply_add(sums, {upper.z, lower.z, upper.w, lower.w}, {runs[step].z, runs[step].w});
  }
}

/// Zero if the view is left out.
__device__ float load_one(const View& view, int row, int column) {
  return view ? element(load_run(view.at(row, column), 1), 0) : 0.0F;
}

__global__ void __launch_bounds__(kThreads, 3)
    multiply_thin_kernel(View out, View x, View weights, Epilogue epilogue) {
  const int thread = threadIdx.x;
  const int warp = thread / kWarp;
  const int quad = thread % kWarp / 4;
  const int lane_input = thread % 4 * kVectorWidth;
  const int first_output = blockIdx.x * kThinOutputs;

  // The first weights arrive while the kernels before this one end.
  Weights turn = load_turn(weights, first_output + quad, warp * kTurn + lane_input);
  await_earlier_kernels();

  float sums[4] = {};
#pragma unroll 1
  for (int input = warp * kTurn; input < weights.columns; input += kWarps * kTurn) {
    add_turn(sums, turn, x, quad, input + lane_input);
    turn = load_turn(weights, first_output + quad, input + kWarps * kTurn + lane_input);
  }

  const int row = thread / kThinOutputs;
  const int output = first_output + thread % kThinOutputs;
  const bool has_result = row < out.rows && output < out.columns;
  const float bias = has_result ? load_one(epilogue.bias, 0, output) : 0.0F;
  const float gate = has_result ? load_one(epilogue.gate, row, output) : 0.0F;
  const float residual = has_result ? load_one(epilogue.residual, row, output) : 0.0F;

  auto* const shares = shared_memory<float>();  // [kWarps, kThinRows, kThinOutputs]
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int x_row = thread % 4 * 2 + i % 2;
    store(shares + warp * kResults + x_row * kThinOutputs + quad + i / 2 * 8, sums[i]);
  }
  __syncthreads();
  if (!has_result) return;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kWarps; ++i) sum += load<float>(shares + i * kResults + thread);
  const float result = finish(epilogue, sum, bias, gate, residual);
  store(out.at(row, output), static_cast<std::uint16_t>(round_pair(result, 0)));
}

}  // namespace

void multiply_thin(Queue queue, View out, View x, View weights, const Epilogue& epilogue) {
  launch(queue, {weights.rows / kThinOutputs, kThreads, kWarps * kResults * sizeof(float)},
         multiply_thin_kernel, out, x, weights, epilogue);
}

}  // namespace stillframe::cuda
