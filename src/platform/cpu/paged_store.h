#pragma once

#include <cstdint>
#include <span>

#include "platform/cpu/memory.h"
#include "platform/cpu/threads.h"
#include "platform/platform.h"

namespace stillframe::cpu {

/// Keys and values in float32. Each head's part of a page is already the right operand of its
/// product, so attention reads the pages where they lie and packs nothing.
class PagedStore final : public KvStore {
 public:
  static std::int64_t bytes(KvShape shape);

  explicit PagedStore(KvShape shape);

  const KvShape& shape() const { return shape_; }
  /// The head size, padded to whole vectors.
  int value_stride() const { return value_stride_; }

  /// [head_size, kPageSize]
  float* keys(int head, int page) const {
    return &keys_[first_slot(head, page) * shape_.head_size];
  }
  /// [kPageSize, value_stride]
  float* values(int head, int page) const {
    return &values_[first_slot(head, page) * value_stride_];
  }

  void write(const Tensor& new_keys, const Tensor& new_values, std::span<const int> slots,
             const Threads& threads) const;

 private:
  std::size_t first_slot(int head, int page) const {
    return (static_cast<std::size_t>(head) * shape_.pages + page) * kPageSize;
  }

  KvShape shape_;
  int value_stride_;
  AlignedArray<float> keys_;
  AlignedArray<float> values_;
};

}  // namespace stillframe::cpu
