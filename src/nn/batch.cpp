#include "nn/batch.h"

namespace stillframe::nn {

void Batch::add_causal(std::span<const int> pages, int first, int count) {
  std::vector<int> rows;
  std::vector<KeyRange> visible;
  for (int row = first; row < first + count; ++row) {
    rows.push_back(row);
    visible.push_back({0, row});
  }
  add(pages, rows, std::move(visible));
}

void Batch::add_two_way(std::span<const int> pages, std::span<const int> rows, int length) {
  add(pages, rows, std::vector(rows.size(), KeyRange{0, length - 1}));
}

void Batch::add(std::span<const int> pages, std::span<const int> rows,
                std::vector<KeyRange> visible) {
  for (const int row : rows) {
    expect(row >= 0 && row / kPageSize < std::ssize(pages), "a page for each row");
    slots_.push_back(pages[row / kPageSize] * kPageSize + row % kPageSize);
  }
  sequences_.push_back({pages, visible_.emplace_back(std::move(visible))});
}

}  // namespace stillframe::nn
