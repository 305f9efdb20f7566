#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <vector>

#include "platform/tensor.h"

namespace stillframe {

/// The embeddings of the tokens that one image or video keeps, on the device, in the blocks in
/// which they were encoded. Only the compute thread may use it, except as noted.
class MediaEmbeddings {
 public:
  /// Complete from the start: all of its blocks are added before any sequence reads it.
  MediaEmbeddings() = default;
  /// Streamed: one sequence reads its `tokens` while they arrive, and frees them as it goes.
  explicit MediaEmbeddings(int tokens) : is_streamed_(true), ready_limit_(tokens - 1) {}

  bool is_streamed() const { return is_streamed_; }

  /// Adds the embeddings of the tokens from `first` on. `block` comes from `Platform::keep`. Blocks
  /// come in order, but those that the prefix cache has made needless may be left out.
  void add(int first, Tensor block);

  /// Whether a step may compute this token. A stream's last token is held back until `close`, since
  /// a video may turn out to be damaged even after its last frame.
  bool is_ready(int token) const {
    return is_closed_ || token < std::min(std::max(end_, released_), ready_limit_);
  }
  /// Ends a stream. Any thread may call it.
  void close() { is_closed_ = true; }

  /// Appends views of tokens [first, first + count).
  void append_views(int first, int count, std::vector<Tensor>& views) const;
  /// If it is streamed, frees the blocks that end by `token`, now and when they arrive.
  void release_before(int token);

 private:
  struct Block {
    int first;
    Tensor embeddings;

    int end() const { return first + embeddings.rows(); }
  };

  bool is_streamed_ = false;
  std::atomic<bool> is_closed_ = !is_streamed_;
  int ready_limit_ = 0;
  std::deque<Block> blocks_;
  int end_ = 0;
  int released_ = 0;
};

}  // namespace stillframe
