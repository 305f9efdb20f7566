#include "nn/batch.h"

#include <algorithm>

namespace stillframe::nn {

void Batch::add_causal(std::span<const int> pages, int first, int count) {
  for (int token = first; token < first + count; ++token) add_row(pages, token, {0, token});
  close_sequence(pages, count);
}

void Batch::open_span(int first, int end) {
  const int from_back = tokens_.back() - first + 1;
  expect(end <= tokens_.back() + 1 && from_back <= std::ssize(sequences_.back().visible),
         "a span within the latest sequence");
  for (KeyRange& range : std::span(visible_).last(from_back).first(end - first)) {
    range.last = end - 1;
  }
}

void Batch::add_state(int from, int to) {
  states_.push_back({static_cast<int>(sequences_.back().visible.size()), from, to});
}

void Batch::add_bidirectional(std::span<const int> pages, std::span<const int> tokens, int length) {
  for (const int token : tokens) add_row(pages, token, {0, length - 1});
  close_sequence(pages, tokens.size());
}

void Batch::add(std::span<const int> pages, std::span<const int> tokens,
                std::span<const KeyRange> visible) {
  for (std::size_t i = 0; i < tokens.size(); ++i) add_row(pages, tokens[i], visible[i]);
  close_sequence(pages, tokens.size());
}

void Batch::assign_windowed(const Batch& other, int window) {
  expect(other.window_pages_.size() == other.sequences_.size(), "window pages for each sequence");
  clear();
  auto token = other.tokens_.begin();
  for (std::size_t i = 0; i < other.sequences_.size(); ++i) {
    const std::span<const int> pages = other.window_pages_[i];
    const std::span<const KeyRange> visible = other.sequences_[i].visible;
    for (const auto [first, last] : visible) {
      add_row(pages, *token, {std::max(first, *token - window + 1), last});
      ++token;
    }
    close_sequence(pages, visible.size());
    mark_draft(other.sequences_[i].has_draft);
  }
}

void Batch::assign_rows(const Batch& other, int first, int count) {
  clear();
  int start = 0;  // Of the sequence, in `other`.
  for (const auto& [pages, visible, has_draft] : other.sequences_) {
    const int from = std::max(first, start);
    start += static_cast<int>(visible.size());
    const int rows = std::min(first + count, start) - from;
    if (rows <= 0) continue;
    add(pages, std::span(other.tokens_).subspan(from, rows),
        std::span(other.visible_).subspan(from, rows));
    mark_draft(has_draft);
  }
}

void Batch::assign_causal(const Batch& other) {
  assign_rows(other, 0, static_cast<int>(other.tokens_.size()));
  for (std::size_t row = 0; row < tokens_.size(); ++row) visible_[row].last = tokens_[row];
}

void Batch::assign_chosen(const Batch& other, std::span<const int> rows) {
  clear();
  for (const int row : rows) {
    const KeyRange* const visible = &other.visible_[row];
    const auto sequence = std::ranges::find_if(
        other.sequences_,
        [&](const AttentionSequence& each) { return visible <= &each.visible.back(); });
    add(sequence->pages, {&other.tokens_[row], 1}, {visible, 1});
  }
}

double Batch::mean_visible_keys() const {
  double keys = 0;
  for (const auto [first, last] : visible_) keys += last - first + 1;
  return keys / static_cast<double>(visible_.size());
}

void Batch::clear() {
  tokens_.clear();
  states_.clear();
  window_pages_.clear();
  slots_.clear();
  visible_.clear();
  sequences_.clear();
}

void Batch::add_row(std::span<const int> pages, int token, KeyRange visible) {
  expect(token >= 0 && token / kPageSize < std::ssize(pages), "a page for each token");
  tokens_.push_back(token);
  slots_.push_back(pages[token / kPageSize] * kPageSize + token % kPageSize);
  visible_.push_back(visible);
}

void Batch::close_sequence(std::span<const int> pages, std::size_t rows) {
  sequences_.push_back({pages, std::span(visible_).last(rows)});
  if (sequences_.front().visible.data() == visible_.data()) return;
  // `visible_` was reallocated, so the earlier sequences point at freed memory.
  const KeyRange* next = visible_.data();
  for (AttentionSequence& sequence : sequences_) {
    sequence.visible = {next, sequence.visible.size()};
    next += sequence.visible.size();
  }
}

}  // namespace stillframe::nn
