#include "platform/cpu/mamba/kernels.h"

#include <algorithm>
#include <cmath>

#include "platform/host_platform.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "platform/cpu/mamba/kernels.cpp"
#include <hwy/foreach_target.h>

#include "platform/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace stillframe::cpu::HWY_NAMESPACE {

void convolve_channels(const ScanJob& job, int first, int count) {
  const StateShape& shape = job.store.shape();
  const int earlier = shape.conv_kernel - 1;
  const float* const history = job.store.history(job.sequence.from);
  // Null for a row before the sequence's start.
  const auto input = [&](int row) -> const float* {
    if (row >= 0) return host_row(job.x, job.first_row + row) + first;
    return history ? history + (earlier + row) * shape.channels() + first : nullptr;
  };

  for (int row = 0; row < job.sequence.rows; ++row) {
    float* const out = host_row(job.mixed, job.first_row + row) + first;
    if (job.weights.conv_bias) {
      std::copy_n(host_row(job.weights.conv_bias, 0) + first, count, out);
    } else {
      std::fill_n(out, count, 0.0F);
    }
    for (int tap = 0; tap < shape.conv_kernel; ++tap) {
      const float* const x = input(row + tap - earlier);
      if (!x) continue;
      const float* const weights = host_row(job.weights.conv_weight, tap) + first;
      for_each_vector(count, [&](auto tag, int i) HWY_ATTR {
        const auto sum = hn::LoadU(tag, out + i);
        hn::StoreU(hn::MulAdd(hn::LoadU(tag, x + i), hn::LoadU(tag, weights + i), sum), tag,
                   out + i);
      });
    }
    for_each_vector(count, [&](auto tag, int i) HWY_ATTR {
      hn::StoreU(self_gated(tag, hn::LoadU(tag, out + i), hn::Set(tag, 1)), tag, out + i);
    });
  }

  // The last inputs are saved oldest first, which is safe even when `from` and `to` are one slot.
  for (int row = 0; row < earlier; ++row) {
    float* const kept = job.store.history(job.sequence.to) + row * shape.channels() + first;
    if (const float* const x = input(job.sequence.rows + row - earlier)) {
      std::copy_n(x, count, kept);
    } else {
      std::fill_n(kept, count, 0.0F);
    }
  }
}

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

/// Keeps products of decays away from slow subnormal numbers.
HWY_INLINE float flushed(float x) { return x < 0x1p-60F ? 0 : x; }

/// One chunk of the scan: up to kSpanRows tokens, for the heads of one group.
class Span {
 public:
  Span(const ScanJob& job, int group, int first_row, int rows)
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
  void scan(int head, float* before, float* after) {
    weigh(head);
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

  void weigh(int head) {
    const ScanWeights& weights = job_.weights;
    const float rate = std::exp(host_row(weights.A_log, 0)[head]);
    float survival = 1;
    for (int row = 0; row < rows_; ++row) {
      const float raw = host_row(job_.x, first_row_ + row)[shape_.channels() + head] +
                        host_row(weights.dt_bias, 0)[head];
      const float dt = std::max(raw, 0.0F) + std::log1p(std::exp(-std::abs(raw)));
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

  const ScanJob& job_;
  const StateShape shape_;
  const int first_row_;
  const int rows_;
  Strided<const float> c_{};
};

void scan_heads(const ScanJob& job, int first, int count) {
  const auto [rows, from, to] = job.sequence;
  const int group = first * job.store.shape().groups / job.store.shape().heads;
  for (int row = 0; row < rows; row += kSpanRows) {
    Span span(job, group, job.first_row + row, std::min(kSpanRows, rows - row));
    for (int head = first; head < first + count; ++head) {
      span.scan(head, job.store.matrix(row == 0 ? from : to, head), job.store.matrix(to, head));
    }
  }
}

}  // namespace stillframe::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillframe::cpu {

HWY_EXPORT(convolve_channels);
HWY_EXPORT(scan_heads);

void convolve_channels(const ScanJob& job, int first, int count) {
  HWY_DYNAMIC_DISPATCH(convolve_channels)(job, first, count);
}

void scan_heads(const ScanJob& job, int first, int count) {
  HWY_DYNAMIC_DISPATCH(scan_heads)(job, first, count);
}

}  // namespace stillframe::cpu
#endif
