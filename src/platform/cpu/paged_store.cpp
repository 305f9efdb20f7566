#include "platform/cpu/paged_store.h"

#include <algorithm>

#include "platform/host_platform.h"

namespace stillframe::cpu {
namespace {

int padded(int head_size) { return round_up<int>(head_size, kCacheLine / sizeof(float)); }

}  // namespace

std::int64_t PagedStore::bytes(KvShape shape) {
  return std::int64_t{sizeof(float)} * shape.heads * shape.pages * kPageSize *
         (shape.head_size + padded(shape.head_size));
}

PagedStore::PagedStore(KvShape shape)
    : shape_(shape),
      value_stride_(padded(shape.head_size)),
      keys_(allocate_aligned<float>(first_slot(shape.heads, 0) * shape.head_size)),
      values_(allocate_aligned<float>(first_slot(shape.heads, 0) * value_stride_)) {
  expect(shape.head_size <= kMaxHeadSize, "a head within kMaxHeadSize");
}

void PagedStore::write(const Tensor& new_keys, const Tensor& new_values, std::span<const int> slots,
                       const Threads& threads) const {
  const int size = shape_.head_size;
  const int rows = new_keys.rows();
  // A page's worth of rows at a time, head by head: its keys stay in cache while they are turned.
  threads.run(ceil_div(rows, kPageSize), [&](int task) {
    for (int head = 0; head < shape_.heads; ++head) {
      for (int row = task * kPageSize; row < std::min(rows, (task + 1) * kPageSize); ++row) {
        const int page = slots[row] / kPageSize;
        const int slot = slots[row] % kPageSize;
        expect(page >= 0 && page < shape_.pages, "a slot of the store");
        const float* key = host_row(new_keys, row) + head * size;
        float* column = keys(head, page) + slot;
        for (int i = 0; i < size; ++i) column[i * kPageSize] = key[i];
        float* value = values(head, page) + slot * value_stride_;
        std::fill(std::copy_n(host_row(new_values, row) + head * size, size, value),
                  value + value_stride_, 0.0F);
      }
    }
  });
}

}  // namespace stillframe::cpu
