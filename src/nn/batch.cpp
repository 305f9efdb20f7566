#include "nn/batch.h"

namespace stillframe::nn {

void Batch::add_causal(std::span<const int> pages, int first, int count) {
  std::vector<KeyRange>& visible = visible_.emplace_back();
  for (int index = first; index < first + count; ++index) {
    add_row(pages, index);
    visible.push_back({0, index});
  }
  sequences_.push_back({pages, visible});
}

void Batch::add_two_way(std::span<const int> pages, std::span<const int> rows, int length) {
  for (const int index : rows) add_row(pages, index);
  sequences_.push_back({pages, visible_.emplace_back(rows.size(), KeyRange{0, length - 1})});
}

void Batch::add_row(std::span<const int> pages, int index) {
  expect(index >= 0 && index / kPageSize < std::ssize(pages), "a page for each row");
  indices_.push_back(index);
  slots_.push_back(pages[index / kPageSize] * kPageSize + index % kPageSize);
}

}  // namespace stillframe::nn
