#include "platform/cpu/recurrent/selective_scan.h"

#include <algorithm>
#include <cmath>

#include "platform/cpu/recurrent/convolution.h"
#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/recurrent/selective_scan.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

// Mamba-2's chunked (SSD) algorithm. The recurrence is unrolled over a span of tokens, which turns
// it into three matrix products:
//   y = survival * (C S) + mixing x      and      S = survival * S + B' (weights * x).
// A token then costs 2.2 multiply-adds for each entry of S, where the plain loop has three
// operations, a load and a store.

constexpr int kPanelWidth = SlotStore::kPanelWidth;
constexpr int kVectors = std::min(2, kPanelWidth / kLanes);
constexpr int kTileWidth = kVectors * kLanes;
constexpr int kSpanRows = 5 * kTileRows;
constexpr int kSpanWidth = round_up(kSpanRows, kPanelWidth);

template <class AnyTile>
HWY_INLINE void add_product(AnyTile& tile, Strided<const float> left, Strided<const float> right,
                            int depth) {
  const float* vectors[kVectors];
  for (int v = 0; v < kVectors; ++v) vectors[v] = right.data + v * kLanes;
  tile.add_product(left, vectors, right.stride, depth);
}

template <class AnyTile, class Factor>
HWY_INLINE void scale_rows(AnyTile& tile, const Factor& factor_of) {
  int row = 0;
  for (auto& sums : tile.sums) {
    const Vector factor = hn::Set(kFloats, factor_of(row++));
    for (Vector& sum : sums) sum = hn::Mul(sum, factor);
  }
}

/// One chunk of the scan: up to kSpanRows tokens, for the heads of one group.
class Span {
 public:
  Span(const RecurrentJob& job, int group, int first_row, int rows)
      : job_(job), shape_(job.store.shape()), first_row_(first_row), rows_(rows) {
    const float* const b =
        host_row(job.mixed, first_row) + shape_.inner_width() + group * shape_.state_size;
    c_ = {b + shape_.groups * shape_.state_size, job.mixed.stride()};
    const int columns = round_up(rows, kTileWidth);
    for (int n = 0; n < shape_.state_size; ++n) {
      for (int row = 0; row < rows; ++row) b_transposed_[n][row] = b[row * c_.stride + n];
      std::fill(b_transposed_[n] + rows, b_transposed_[n] + columns, 0.0F);
    }
    for (int column = 0; column < columns; column += kTileWidth) {
      for_each_tile<kVectors>(column, rows, [&](auto& tile, int row) HWY_ATTR {
        tile.clear();
        add_product(tile, {c_[row], c_.stride}, {b_transposed_[0] + column, kSpanWidth},
                    shape_.state_size);
        tile.store({c_dot_b_[row] + column, kSpanWidth});
      });
    }
  }

  /// `before` is null for a blank state, and may be `after`.
  void scan(int head, const ScanWeights& weights, float* before, float* after) {
    weigh(head, weights);
    for (int column = 0; column < shape_.head_size; column += kTileWidth) {
      const int offset =
          column / kPanelWidth * kPanelWidth * shape_.state_size + column % kPanelWidth;
      const Strided<float> old{before ? before + offset : nullptr, kPanelWidth};
      const int place = head * shape_.head_size + column;
      const int count = std::min(kTileWidth, shape_.head_size - column);
      for (int row = 0; row < rows_; ++row) {
        const float* const x = host_row(job_.mixed, first_row_ + row) + place;
        if (count < kTileWidth) std::ranges::fill(x_[row], 0.0F);
        copy_columns(x, count, x_[row]);
      }
      compute_outputs(old);
      for (int row = 0; row < rows_; ++row) {
        copy_columns(y_[row], count, host_row(job_.y, first_row_ + row) + place);
      }
      update_state(old, {after + offset, kPanelWidth});
    }
  }

 private:
  static HWY_INLINE void copy_columns(const float* from, int count, float* to) {
    count == kTileWidth ? std::copy_n(from, kTileWidth, to) : std::copy_n(from, count, to);
  }

  void weigh(int head, const ScanWeights& weights) {
    const float rate = std::exp(host_row(weights.A_log, 0)[head]);
    float survival = 1;
    for (int row = 0; row < rows_; ++row) {
      const float raw = host_row(job_.x, first_row_ + row)[shape_.channels() + head] +
                        host_row(weights.dt_bias, 0)[head];
      const float dt = softplus(raw);
      const float decay = flushed(std::exp(-dt * rate));
      cumulative_decays_[row] = survival = flushed(survival * decay);
      for (int i = 0; i < row; ++i) weights_[i] = flushed(weights_[i] * decay);
      weights_[row] = dt;
      std::fill_n(mixing_[row], kSpanWidth, 0.0F);
      for (int i = 0; i <= row; ++i) mixing_[row][i] = weights_[i] * c_dot_b_[row][i];
      mixing_[row][row] += host_row(weights.D, 0)[head];
    }
  }

  void compute_outputs(Strided<float> old) {
    for_each_tile<kVectors>(0, rows_, [&](auto& tile, int row) HWY_ATTR {
      tile.clear();
      if (old.data) {
        add_product(tile, {c_[row], c_.stride}, {old.data, old.stride}, shape_.state_size);
        scale_rows(tile, [&](int i) { return cumulative_decays_[row + i]; });
      }
      add_product(tile, {mixing_[row], kSpanWidth}, {x_[0], kTileWidth},
                  row + static_cast<int>(std::size(tile.sums)));
      tile.store({y_[row], kTileWidth});
    });
  }

  void update_state(Strided<float> old, Strided<float> updated) {
    for (int row = 0; row < rows_; ++row) {
      for (float& x : x_[row]) x *= weights_[row];
    }
    for_each_tile<kVectors>(0, shape_.state_size, [&](auto& tile, int n) HWY_ATTR {
      if (old.data) {
        tile.load({old[n], old.stride});
        scale_rows(tile, [&](int) { return cumulative_decays_[rows_ - 1]; });
      } else {
        tile.clear();
      }
      add_product(tile, {b_transposed_[n], kSpanWidth}, {x_[0], kTileWidth}, rows_);
      tile.store({updated[n], updated.stride});
    });
  }

  alignas(kCacheLine) float b_transposed_[kMaxStateSize][kSpanWidth];
  float c_dot_b_[kSpanRows][kSpanWidth];  // [i][j] = C of token i . B of token j, for j <= i.
  // For the current head:
  float mixing_[kSpanRows][kSpanWidth];  // [i][j]: the weight of token j's x in token i's y.
  float x_[kSpanRows][kTileWidth];
  float y_[kSpanRows][kTileWidth];
  float cumulative_decays_[kSpanWidth];  // The decay of the initial state, up to each token.
  float weights_[kSpanWidth];  // [j] = dt[j] times the decays of the tokens after j so far.

  const RecurrentJob& job_;
  const StateShape shape_;
  const int first_row_;
  const int rows_;
  Strided<const float> c_{};
};

/// Fills the columns of `y` for some heads of one group, and saves their state.
void scan_heads(const RecurrentJob& job, const ScanWeights& weights, int first, int count) {
  const auto [rows, from, to] = job.sequence;
  const int group = first * job.store.shape().groups / job.store.shape().heads;
  for (int row = 0; row < rows; row += kSpanRows) {
    Span span(job, group, job.first_row + row, std::min(kSpanRows, rows - row));
    for (int head = first; head < first + count; ++head) {
      span.scan(head, weights, job.store.matrix(row == 0 ? from : to, head),
                job.store.matrix(to, head));
    }
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(scan_heads);

void selective_scan(const RecurrentBatch& batch, const ScanWeights& weights,
                    const Threads& threads) {
  const StateShape& shape = batch.store.shape();
  expect(batch.x.columns() == shape.channels() + shape.heads, "x, B, C and dt");
  convolve(batch, {weights.conv_weight, weights.conv_bias}, threads);

  // A task's heads share the work on B and C, and their SSM state stays in the L2 cache.
  constexpr int kHeadsPerTask = 4;
  const int group_heads = shape.heads / shape.groups;
  const int runs = ceil_div(group_heads, kHeadsPerTask);
  for_each_job(batch, shape.groups * runs, threads, [&](const RecurrentJob& job, int task) {
    const int first = task % runs * kHeadsPerTask;
    HWY_DYNAMIC_DISPATCH(scan_heads)(job, weights, task / runs * group_heads + first,
                                     std::min(kHeadsPerTask, group_heads - first));
  });
}

}  // namespace stillframe::cpu
#endif
