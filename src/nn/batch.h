#pragma once

#include <span>
#include <vector>

#include "platform/operations.h"

namespace stillframe::nn {

/// The attention metadata of a packed batch: for each token, the slot in the KV cache that its key
/// and value go to, and the keys that it attends to. `pages` is always a sequence's page table
/// (vLLM's block table), and must outlive the batch.
class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// Adds tokens [first, first + count) of a sequence, with causal attention.
  void add_causal(std::span<const int> pages, int first, int count);

  /// Makes attention bidirectional among tokens [first, end) of the sequence that was added last.
  /// They must all be in the batch.
  void open_span(int first, int end);

  /// Says that the sequence added last is a decoded token and its draft.
  void mark_draft(bool has_draft) { sequences_.back().has_draft = has_draft; }

  /// Gives the slots of recurrent state that the sequence added last reads and writes.
  void add_state(int from, int to);

  /// Gives the page table that the sequence added last has in layers with a sliding window.
  void add_window_pages(std::span<const int> pages) { window_pages_.push_back(pages); }

  /// Adds some tokens of a sequence of `length`, each attending to all of it. The keys of the other
  /// tokens are those that an earlier batch wrote.
  void add_bidirectional(std::span<const int> pages, std::span<const int> tokens, int length);

  /// Adds some tokens of a sequence, each with the keys that it attends to.
  void add(std::span<const int> pages, std::span<const int> tokens,
           std::span<const KeyRange> visible);

  /// Becomes a copy of `other` with sliding-window attention: each token attends to at most
  /// `window` keys up to its own, in the pages that `add_window_pages` gave.
  void assign_windowed(const Batch& other, int window);

  /// Becomes a copy of rows [first, first + count) of `other`.
  void assign_rows(const Batch& other, int first, int count);

  /// Becomes a copy of `other` in which no token attends to a later one.
  void assign_causal(const Batch& other);

  /// Becomes a copy of these rows of `other`, each as a sequence of its own.
  void assign_chosen(const Batch& other, std::span<const int> rows);

  /// Keeps its memory, so that the next step allocates none.
  void clear();

  double mean_visible_keys() const;
  std::span<const int> slots() const { return slots_; }
  std::span<const AttentionSequence> sequences() const { return sequences_; }
  std::span<const ScanSequence> states() const { return states_; }

 private:
  void add_row(std::span<const int> pages, int token, KeyRange visible);
  /// Makes a sequence of the last `rows` rows.
  void close_sequence(std::span<const int> pages, std::size_t rows);

  std::vector<int> tokens_;  // Each row's index in its own sequence.
  std::vector<int> slots_;
  std::vector<KeyRange> visible_;  // What `sequences_` points into.
  std::vector<AttentionSequence> sequences_;
  std::vector<ScanSequence> states_;
  std::vector<std::span<const int>> window_pages_;
};

}  // namespace stillframe::nn
