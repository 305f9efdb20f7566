#pragma once

#include <cstdint>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// Software prefetching for the int8 kernel, of the next strip of weights (a panel) and of the
/// output rows that the epilogue will touch. The inner loop calls `take_turn` every few iterations.
/// Each call fetches only a few cache lines, because many at once would fill the miss queue and
/// stall.
template <class Isa>
class Prefetcher {
 public:
  explicit Prefetcher(const Int8Product& product)
      : row_(product.prefetch_rows), rows_end_(product.prefetch_rows + product.prefetch_row_count) {
    if (!product.prefetches_weights) return;
    pace(product.panel, kWidth * product.groups * (product.group_size + kFloatBytes),
         divide_up(product.rows, Isa::kRows),
         product.groups * divide_up(product.group_size, Isa::kInputsToATurn));
  }

  /// Its loop takes a turn for each block of inputs.
  explicit Prefetcher(const Int4Product& product)
      : row_(product.prefetch_rows), rows_end_(product.prefetch_rows + product.prefetch_row_count) {
    pace(product.panel, kWidth * product.groups * (product.group_size / 2 + kFloatBytes),
         divide_up(product.rows, Isa::kInt4Rows),
         product.groups * product.group_size / kInt4BlockSize);
  }

  [[gnu::always_inline]] void take_turn() {
#pragma nounroll
    for (due_ += bytes_to_a_turn_; next_ < due_; next_ += kStep) {
      const std::uint8_t* const line =
          interleaves_ ? next_ - offset_of(next_) + offset_of(next_) / kPages : next_;
      const int stride = interleaves_ ? kPage : kLine;
#pragma nounroll
      for (int i = 0; i < kPages; ++i) {
        fills_l1_ ? __builtin_prefetch(line + i * stride) : fetch(line + i * stride);
      }
    }
#pragma nounroll
    for (int i = 0; i < rows_to_a_turn_ && row_ != rows_end_; ++i, ++row_) {
      for (int column = 0; column < kWidth; column += kLine / kFloatBytes) fetch(*row_ + column);
    }
  }

 private:
  static constexpr int kWidth = Isa::kVectors * Isa::kLanes;
  static constexpr int kFloatBytes = sizeof(float);
  static constexpr int kLine = 64;
  static constexpr int kPage = 4096;
  // To interleave is to prefetch a window of pages, a line from each page in turn.
  static constexpr int kPages = 8;
  static constexpr int kWindow = kPages * kPage;
  static constexpr int kStep = kPages * kLine;
  static constexpr int kLeadInOrder = 2 * kPage;

  void pace(const std::uint8_t* panel, int panel_bytes, int tiles, int turns_to_a_tile) {
    // Only the first tile of rows reads this panel from memory. If there are more tiles, there is
    // time to prefetch the whole of the next panel; otherwise, stay a little ahead.
    due_ = panel + (interleaves_ ? kWindow : kLeadInOrder) + (tiles > 1 ? panel_bytes : 0);
    // An Intel core streams a tenth faster straight into the L1 cache, which so few rows can spare.
    fills_l1_ = interleaves_ && tiles <= 2;
    next_ = due_ + (kStep - offset_of(due_) % kStep) % kStep;
    bytes_to_a_turn_ = divide_up(panel_bytes, tiles * turns_to_a_tile);
    rows_to_a_turn_ = divide_up(static_cast<int>(rows_end_ - row_), tiles * turns_to_a_tile);
  }

  // Not base's ceil_div: see the note on inline functions in kernel.h.
  static int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }
  static std::uintptr_t offset_of(const std::uint8_t* byte) {
    return reinterpret_cast<std::uintptr_t>(byte) % kWindow;
  }
  static void fetch(const void* line) { __builtin_prefetch(line, 0, 2); }

  bool interleaves_ = prefers_interleaved_pages();
  bool fills_l1_ = false;
  const float* const* row_;
  const float* const* rows_end_;
  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* due_ = nullptr;
  int bytes_to_a_turn_ = 0;
  int rows_to_a_turn_ = 0;
};

}  // namespace stillframe::cpu
