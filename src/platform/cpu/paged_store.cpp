#include "platform/cpu/paged_store.h"

#include <algorithm>

#include "platform/cpu/row_kernels.h"
#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

int padded(int head_size) { return round_up<int>(head_size, kCacheLine / sizeof(float)); }

/// The bytes that one channel takes, over all slots and heads.
std::int64_t bytes_per_channel(KvShape shape, bool holds_halves) {
  const std::int64_t size = holds_halves ? sizeof(Half) : sizeof(float);
  return size * shape.heads * shape.pages * kPageSize;
}

void convert(const float* x, int count, float* out) { std::copy_n(x, count, out); }
void convert(const float* x, int count, Half* out) { round_to_halves(x, count, out); }

}  // namespace

std::int64_t PagedStore::bytes(KvShape shape, bool holds_halves) {
  return bytes_per_channel(shape, holds_halves) * (shape.head_size + padded(shape.head_size));
}

PagedStore::PagedStore(KvShape shape, bool holds_halves)
    : shape_(shape),
      holds_halves_(holds_halves),
      value_stride_(padded(shape.head_size)),
      keys_(allocate_aligned<std::byte>(bytes_per_channel(shape, holds_halves) * shape.head_size)),
      values_(allocate_aligned<std::byte>(bytes_per_channel(shape, holds_halves) * value_stride_)) {
  expect(shape.head_size <= kMaxHeadSize, "a head within kMaxHeadSize");
}

template <class Number>
void PagedStore::write_slot(int head, int slot, const float* key, const float* value) const {
  const int size = shape_.head_size;
  const auto [page, place] = std::div(slot, kPageSize);
  expect(slot >= 0 && page < shape_.pages, "a slot of the store");
  Number converted[kMaxHeadSize];
  convert(key, size, converted);
  Number* const column = keys<Number>(head, page) + place;
  for (int i = 0; i < size; ++i) column[i * kPageSize] = converted[i];

  Number* const row = values<Number>(head, page) + place * value_stride_;
  convert(value, size, row);
  std::fill(row + size, row + value_stride_, Number{});
}

void PagedStore::write(const Tensor& new_keys, const Tensor& new_values, std::span<const int> slots,
                       const Threads& threads) const {
  const auto write_one =
      holds_halves() ? &PagedStore::write_slot<Half> : &PagedStore::write_slot<float>;
  const int rows = new_keys.rows();
  // A page's worth of rows at a time, head by head: the page stays in cache while its keys are
  // transposed.
  threads.run(ceil_div(rows, kPageSize), [&](int task) {
    for (int head = 0; head < shape_.heads; ++head) {
      const int column = head * shape_.head_size;
      for (int row = task * kPageSize; row < std::min(rows, (task + 1) * kPageSize); ++row) {
        for (const Tensor* source : {&new_keys, &new_values}) {  // For the next head.
          fetch(host_row(*source, row) + column + shape_.head_size, shape_.head_size);
        }
        (this->*write_one)(head, slots[row], host_row(new_keys, row) + column,
                           host_row(new_values, row) + column);
      }
    }
  });
}

}  // namespace stillframe::cpu
