#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/digest.h"
#include "engine/prompt/survey.h"
#include "models/layout.h"
#include "stillframe/pruner.h"

namespace stillframe {

/// The tokens of an item that survive pruning.
struct KeptTokens {
  std::vector<int> indices;       ///< In the item's grid, ascending.
  std::vector<float> embeddings;  ///< [indices.size(), width]
};

/// The pruning of one image or video, which may be none. It checks all that a pruner returns, so
/// that a faulty one fails its request and cannot corrupt the prompt.
class ItemPruning {
 public:
  /// Refuses a rate or method that is not valid for this kind of media.
  ItemPruning(const MediaOptions& options, MediaKind kind);

  /// The method and rate in force, if any.
  std::optional<PruningOptions> settings() const;

  /// Adds the pruner and its rate to a cache key.
  void add_to(Hasher& hasher) const;

  bool needs_changes() const { return pruner_ && pruner_->traits().needs_changes; }
  /// Whether the pruner is `changed`, whose choice for each slice is known before it is encoded.
  bool keeps_changed() const;
  /// Any other pruner sees all of the item's embeddings at once, through `apply`.
  bool needs_whole_clip() const { return pruner_ && !keeps_changed(); }

  /// Tells it of the item's layout, and then, once it is decoded, of its pixels.
  void set_layout(const MediaLayout& layout);
  void set_survey(const Survey& survey);

  /// How many tokens will be kept, if that is known yet.
  std::optional<int> count() const;

  /// Runs the pruner, which there must be. embeddings: [the grid's size, width]
  KeptTokens apply(std::vector<float> embeddings, int width) const;

 private:
  void check(const Selection& selection, int width) const;

  std::string method_;
  std::int64_t serial_;
  std::shared_ptr<const Pruner> pruner_;  // Null if nothing is pruned.
  PruneTask task_;
};

}  // namespace stillframe
