#include "nn/batch.h"

namespace stillframe::nn {

void Batch::add_causal(std::span<const int> pages, int first, int count) {
  for (int row = first; row < first + count; ++row) add_row(pages, row, {0, row});
  close_sequence(pages, count);
}

void Batch::add_two_way(std::span<const int> pages, std::span<const int> rows, int length) {
  for (const int row : rows) add_row(pages, row, {0, length - 1});
  close_sequence(pages, rows.size());
}

void Batch::add(std::span<const int> pages, std::span<const int> rows,
                std::span<const KeyRange> visible) {
  for (std::size_t i = 0; i < rows.size(); ++i) add_row(pages, rows[i], visible[i]);
  close_sequence(pages, rows.size());
}

void Batch::clear() {
  slots_.clear();
  visible_.clear();
  sequences_.clear();
}

void Batch::add_row(std::span<const int> pages, int row, KeyRange visible) {
  expect(row >= 0 && row / kPageSize < std::ssize(pages), "a page for each row");
  slots_.push_back(pages[row / kPageSize] * kPageSize + row % kPageSize);
  visible_.push_back(visible);
}

void Batch::close_sequence(std::span<const int> pages, std::size_t rows) {
  sequences_.push_back({pages, std::span(visible_).last(rows)});
  if (sequences_.front().visible.data() == visible_.data()) return;
  // The ranges have moved as they grew.
  const KeyRange* next = visible_.data();
  for (AttentionSequence& sequence : sequences_) {
    sequence.visible = {next, sequence.visible.size()};
    next += sequence.visible.size();
  }
}

}  // namespace stillframe::nn
