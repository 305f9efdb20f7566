#pragma once

#include <hwy/base.h>

#include <cstdint>
#include <span>

#include "platform/cpu/memory.h"
#include "platform/cpu/threads.h"
#include "platform/platform.h"

namespace stillframe::cpu {

using Half = hwy::float16_t;

/// One layer of the paged KV cache, in float32 or (when the model is quantized) in float16. Each
/// head's part of a page is laid out as the right operand of its matrix product, with the keys
/// transposed. So float attention reads the pages where they lie, and packs nothing.
class PagedStore final : public KvStore {
 public:
  static std::int64_t bytes(KvShape shape, bool holds_halves);

  PagedStore(KvShape shape, bool holds_halves);

  const KvShape& shape() const { return shape_; }
  bool holds_halves() const { return holds_halves_; }
  /// The head size, padded to whole vectors.
  int value_stride() const { return value_stride_; }

  /// [head_size, kPageSize]
  template <class Number>
  Number* keys(int head, int page) const {
    return reinterpret_cast<Number*>(keys_.get()) + first_slot(head, page) * shape_.head_size;
  }
  /// [kPageSize, value_stride]
  template <class Number>
  Number* values(int head, int page) const {
    return reinterpret_cast<Number*>(values_.get()) + first_slot(head, page) * value_stride_;
  }

  void write(const Tensor& new_keys, const Tensor& new_values, std::span<const int> slots,
             const Threads& threads) const;

 private:
  /// Writes `count` rows to consecutive slots of one page.
  template <class Number>
  void write_run(const Tensor& new_keys, const Tensor& new_values, int row, int count,
                 int slot) const;

  std::size_t first_slot(int head, int page) const {
    return (static_cast<std::size_t>(head) * shape_.pages + page) * kPageSize;
  }

  KvShape shape_;
  bool holds_halves_;
  int value_stride_;
  AlignedArray<std::byte> keys_;
  AlignedArray<std::byte> values_;
};

}  // namespace stillframe::cpu
