#include "nn/batch.h"

#include <algorithm>

namespace stillframe::nn {

void Batch::add_causal(std::span<const int> pages, int first, int count) {
  for (int row = first; row < first + count; ++row) add_row(pages, row, {0, row});
  close_sequence(pages, count);
}

void Batch::open_span(int first, int end) {
  const int from_back = rows_.back() - first + 1;
  expect(end <= rows_.back() + 1 && from_back <= std::ssize(sequences_.back().visible),
         "a span within the latest sequence");
  for (KeyRange& range : std::span(visible_).last(from_back).first(end - first)) {
    range.last = end - 1;
  }
}

void Batch::add_state(int from, int to) {
  states_.push_back({static_cast<int>(sequences_.back().visible.size()), from, to});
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

void Batch::assign_windowed(const Batch& other, int window) {
  clear();
  auto row = other.rows_.begin();
  for (const auto& [pages, visible] : other.sequences_) {
    for (const auto [first, last] : visible) {
      add_row(pages, *row, {std::max(first, *row - window + 1), last});
      ++row;
    }
    close_sequence(pages, visible.size());
  }
}

void Batch::clear() {
  rows_.clear();
  states_.clear();
  slots_.clear();
  visible_.clear();
  sequences_.clear();
}

void Batch::add_row(std::span<const int> pages, int row, KeyRange visible) {
  expect(row >= 0 && row / kPageSize < std::ssize(pages), "a page for each row");
  rows_.push_back(row);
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
