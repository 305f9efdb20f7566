#pragma once

#include <span>
#include <vector>

#include "platform/operations.h"

namespace stillframe::nn {

/// Says of each row of a packed tensor where its key and value go, and which keys it sees. `pages`
/// are always a sequence's own, in order, and must outlive the batch.
class Batch {
 public:
  Batch() = default;
  Batch(const Batch&) = delete;
  Batch& operator=(const Batch&) = delete;

  /// Rows [first, first + count) of a sequence. Each sees itself and all that came before.
  void add_causal(std::span<const int> pages, int first, int count);

  /// Lets rows [first, end) of the latest sequence all see each other. They must be in the batch.
  void open_span(int first, int end);

  /// Says which slots of recurrent state the latest sequence reads and writes.
  void add_state(int from, int to);

  /// Some rows of a sequence of `length`. Each sees all of it: the rows that are left out, as an
  /// earlier batch stored them.
  void add_two_way(std::span<const int> pages, std::span<const int> rows, int length);

  /// Some rows of a sequence, each with the keys that it sees.
  void add(std::span<const int> pages, std::span<const int> rows,
           std::span<const KeyRange> visible);

  /// Becomes `other`, with no row seeing more than `window` keys up to its own.
  void assign_windowed(const Batch& other, int window);

  /// Keeps its memory, so that the next step allocates none.
  void clear();

  std::span<const int> slots() const { return slots_; }
  std::span<const AttentionSequence> sequences() const { return sequences_; }
  std::span<const ScanSequence> states() const { return states_; }

 private:
  void add_row(std::span<const int> pages, int row, KeyRange visible);
  /// Makes a sequence of the last `rows` rows.
  void close_sequence(std::span<const int> pages, std::size_t rows);

  std::vector<int> rows_;  // Each counted from the start of its sequence.
  std::vector<int> slots_;
  std::vector<KeyRange> visible_;  // What `sequences_` points into.
  std::vector<AttentionSequence> sequences_;
  std::vector<ScanSequence> states_;
};

}  // namespace stillframe::nn
