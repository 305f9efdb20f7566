#pragma once

#include <cstdint>

#include "platform/cpu/int8/kernel.h"

namespace stillframe::cpu {

/// Software prefetching for the int8 kernel: of the next panel's weights, and of the rows that the
/// epilogue will touch. The inner loop calls it every few iterations (a turn), and each call issues
/// only a few cache lines, because many at once would fill the core's miss queue and stall it.
template <class Isa>
class Fetcher {
 public:
  explicit Fetcher(const Int8Product& product)
      : place_(product.places), places_end_(product.places + product.place_count) {
    if (!product.fetches_ahead) return;
    const int panel_bytes = kWidth * product.groups * (product.group_size + kFloatBytes);
    const int tiles = (product.rows + Isa::kRows - 1) / Isa::kRows;
    const int turns = tiles * product.groups *
                      ((product.group_size + Isa::kInputsToATurn - 1) / Isa::kInputsToATurn);
    // Only the first tile of rows reads this panel from memory. If there are more tiles, there is
    // time to prefetch the whole of the next panel; otherwise, stay one window ahead.
    due_ = product.panel + kWindow + (tiles > 1 ? panel_bytes : 0);
    next_ = due_ + (kStep - offset_of(due_) % kStep) % kStep;
    bytes_to_a_turn_ = (panel_bytes + turns - 1) / turns;
    places_to_a_turn_ = (product.place_count + turns - 1) / turns;
  }

  [[gnu::always_inline]] void take_turn() {
#pragma nounroll
    for (due_ += bytes_to_a_turn_; next_ < due_; next_ += kStep) {
      const std::uint8_t* const line = next_ - offset_of(next_) + offset_of(next_) / kPages;
#pragma nounroll
      for (int page = 0; page < kPages; ++page) fetch(line + page * kPage);
    }
#pragma nounroll
    for (int i = 0; i < places_to_a_turn_ && place_ != places_end_; ++i, ++place_) {
      for (int column = 0; column < kWidth; column += kLine / kFloatBytes) fetch(*place_ + column);
    }
  }

 private:
  static constexpr int kWidth = Isa::kVectors * Isa::kLanes;
  static constexpr int kFloatBytes = sizeof(float);
  static constexpr int kLine = 64;
  static constexpr int kPage = 4096;
  // A core gets more bandwidth from several 4 KiB pages at once than from one after another. So
  // weights are prefetched in windows of pages, a line from each page in turn.
  static constexpr int kPages = 8;
  static constexpr int kWindow = kPages * kPage;
  static constexpr int kStep = kPages * kLine;

  static std::uintptr_t offset_of(const std::uint8_t* byte) {
    return reinterpret_cast<std::uintptr_t>(byte) % kWindow;
  }
  static void fetch(const void* line) { __builtin_prefetch(line, 0, 2); }

  const float* const* place_;
  const float* const* places_end_;
  const std::uint8_t* next_ = nullptr;
  const std::uint8_t* due_ = nullptr;
  int bytes_to_a_turn_ = 0;
  int places_to_a_turn_ = 0;
};

}  // namespace stillframe::cpu
