// Elementwise kernels. Each thread handles one run of 8 values, independently of all others.

#include "kernels/epilogue.cuh"
#include "kernels/launch.cuh"
#include "kernels/levels.cuh"
#include "kernels/runs.cuh"

namespace stillframe::cuda {
namespace {

/// Maps threads to a matrix: each row is cut into heads, and each head into runs.
struct Runs {
  struct Place {
    int row;
    int head;
    int column;  ///< Within the head.
  };

  Runs(int row_count, int head_count, int head_width)
      : rows(row_count), heads(head_count), per_head(ceil_div(head_width, kVectorWidth)) {}

  Grid grid() const { return flat_grid(std::int64_t{rows} * heads * per_head); }

  /// Spare threads in the last block get a row beyond the end.
  __device__ Place own() const {
    const int head = flat_index() / per_head;
    return {head / heads, head % heads, flat_index() % per_head * kVectorWidth};
  }

  int rows;
  int heads;
  int per_head;
};

__global__ void copy_rows_kernel(Runs runs, RowCopy copy) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const int to = copy.to_rows ? load<int>(copy.to_rows + own.row) : own.row;
  const int from = copy.from_rows ? load<int>(copy.from_rows + own.row) : own.row;
  store_run(copy.to, to, own.column, load_run(copy.from, from, own.column));
}

__global__ void embed_kernel(Runs runs, View out, View table, const int* tokens, float scale) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const uint4 embedding = load_run(table, load<int>(tokens + own.row), own.column);
  store_run(out, own.row, own.column,
            make_run([&](int i) { return element(embedding, i) * scale; }));
}

__global__ void epilogue_kernel(Runs runs, View out, View x, Epilogue epilogue) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const uint4 product = load_run(x, own.row, own.column);
  const uint4 bias = load_run(epilogue.bias, 0, own.column);
  const uint4 gate = load_run(epilogue.gate, own.row, own.column);
  const uint4 residual = load_run(epilogue.residual, own.row, own.column);
  store_run(out, own.row, own.column, make_run([&](int i) {
              return finish(epilogue, element(product, i), element(bias, i), element(gate, i),
                            element(residual, i));
            }));
}

__global__ void elementwise_kernel(Runs runs, Elementwise work) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const uint4 x = load_run(work.x, own.row, own.column);
  const uint4 gate = load_run(work.gate, own.row, own.column);
  store_run(work.out, own.row, own.column, make_run([&](int i) {
              // Not fminf and fmaxf, which would hide a NaN.
              const float scaled = work.scale * element(x, i);
              const float capped = scaled > work.high ? work.high : scaled;
              const float y =
                  work.gain * activate(work.activation, capped < work.low ? work.low : capped);
              return work.gate ? y * element(gate, i) : y;
            }));
}

__global__ void dequantize_kernel(Runs runs, View out, WeightsView weights, int first_output) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const int output = first_output + own.row;
  store_run(out, own.row, own.column,
            run_of_levels(load<std::uint32_t>(levels_at(weights, output, own.column)),
                          load_scale(weights, output, own.column)));
}

__global__ void mix_experts_kernel(Runs runs, Routes routes, Mixture mixture) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  float sums[kVectorWidth] = {};
  const auto add = [&](float weight, uint4 run) {
#pragma unroll
    for (int i = 0; i < kVectorWidth; ++i) sums[i] += weight * element(run, i);
  };
  for (int visit = own.row * routes.top_k; visit < (own.row + 1) * routes.top_k; ++visit) {
    add(load<float>(routes.weights + visit), load_run(mixture.results, visit, own.column));
  }
  add(times_sigmoid(1, load_one(mixture.shared_logits, own.row, 0)),
      load_run(mixture.shared, own.row, own.column));
  add(1, load_run(mixture.residual, own.row, own.column));
  store_run(mixture.out, own.row, own.column, make_run([&](int i) { return sums[i]; }));
}

__global__ void rope_kernel(Runs runs, View x, View rotations) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const int half = rotations.columns / 2;
  const int count = half - own.column;
  Bf16* const pairs = x.at(own.row, own.head * rotations.columns + own.column);
  const uint4 a = load_run(pairs, count);
  const uint4 b = load_run(pairs + half, count);
  const uint4 cosines = load_run(rotations.at(own.row, own.column), count);
  const uint4 sines = load_run(rotations.at(own.row, half + own.column), count);
  store_run(pairs, count, make_run([&](int i) {
              return element(a, i) * element(cosines, i) - element(b, i) * element(sines, i);
            }));
  store_run(pairs + half, count, make_run([&](int i) {
              return element(b, i) * element(cosines, i) + element(a, i) * element(sines, i);
            }));
}

__global__ void write_kv_kernel(Runs runs, KvView kv, View keys, View values, const int* slots) {
  const Runs::Place own = runs.own();
  await_earlier_kernels();
  if (own.row >= runs.rows) return;
  const int column = own.head * kv.head_size + own.column;
  const uint4 key = load_run(keys.at(own.row, column), kv.head_size - own.column);
  const uint4 value = load_run(values.at(own.row, column), kv.head_size - own.column);
  const std::int64_t offset = kv.offset(own.head, load<int>(slots + own.row)) + own.column;
  store(kv.keys + offset, key);
  store(kv.values + offset, value);
}

}  // namespace

void copy_rows(Queue queue, const RowCopy& copy) {
  const Runs runs(copy.count, 1, copy.to.columns);
  launch(queue, runs.grid(), copy_rows_kernel, runs, copy);
}

void embed(Queue queue, View out, View table, const int* tokens, float scale) {
  const Runs runs(out.rows, 1, out.columns);
  launch(queue, runs.grid(), embed_kernel, runs, out, table, tokens, scale);
}

void apply_epilogue(Queue queue, View out, View x, const Epilogue& epilogue) {
  const Runs runs(out.rows, 1, out.columns);
  launch(queue, runs.grid(), epilogue_kernel, runs, out, x, epilogue);
}

void elementwise(Queue queue, const Elementwise& work) {
  const Runs runs(work.out.rows, 1, work.out.columns);
  launch(queue, runs.grid(), elementwise_kernel, runs, work);
}

void dequantize(Queue queue, View out, const WeightsView& weights, int first_output) {
  const Runs runs(out.rows, 1, out.columns);
  launch(queue, runs.grid(), dequantize_kernel, runs, out, weights, first_output);
}

void mix_experts(Queue queue, const Routes& routes, const Mixture& mixture) {
  const Runs runs(routes.rows, 1, mixture.out.columns);
  launch(queue, runs.grid(), mix_experts_kernel, runs, routes, mixture);
}

void rope(Queue queue, View x, View rotations) {
  const Runs runs(x.rows, x.columns / rotations.columns, rotations.columns / 2);
  launch(queue, runs.grid(), rope_kernel, runs, x, rotations);
}

void write_kv(Queue queue, const KvView& kv, View keys, View values, const int* slots) {
  const Runs runs(keys.rows, kv.heads, kv.head_size);
  launch(queue, runs.grid(), write_kv_kernel, runs, kv, keys, values, slots);
}

}  // namespace stillframe::cuda
