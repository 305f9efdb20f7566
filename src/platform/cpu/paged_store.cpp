#include "platform/cpu/paged_store.h"

#include <algorithm>

#include "platform/cpu/row_kernels.h"
#include "platform/cpu/transpose.h"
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
void PagedStore::write_run(const Tensor& new_keys, const Tensor& new_values, int row, int count,
                           int slot) const {
  const int size = shape_.head_size;
  const auto [page, place] = std::div(slot, kPageSize);
  expect(slot >= 0 && page < shape_.pages, "a slot of the store");
  for (int head = 0; head < shape_.heads; ++head) {
    Number converted[kPageSize * kMaxHeadSize];
    for (int i = 0; i < count; ++i) {
      const float* const key = host_row(new_keys, row + i) + head * size;
      const float* const value = host_row(new_values, row + i) + head * size;
      for (const float* source : {key, value}) fetch(source + size, size);  // For the next head.
      convert(key, size, converted + i * size);
      Number* const stored = values<Number>(head, page) + (place + i) * value_stride_;
      convert(value, size, stored);
      std::fill(stored + size, stored + value_stride_, Number{});
    }
    transpose(converted, size, count, size, keys<Number>(head, page) + place, kPageSize);
  }
}

void PagedStore::write(const Tensor& new_keys, const Tensor& new_values, std::span<const int> slots,
                       const Threads& threads) const {
  const auto write_one =
      holds_halves() ? &PagedStore::write_run<Half> : &PagedStore::write_run<float>;
  const int rows = new_keys.rows();
  threads.run(ceil_div(rows, kPageSize), [&](int task) {
    const int end = std::min(rows, (task + 1) * kPageSize);
    for (int row = task * kPageSize, next = row; row < end; row = next) {
      do {
        ++next;
      } while (next < end && slots[next] == slots[next - 1] + 1 && slots[next] % kPageSize != 0);
      (this->*write_one)(new_keys, new_values, row, next - row, slots[row]);
    }
  });
}

}  // namespace stillframe::cpu
