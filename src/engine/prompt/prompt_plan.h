#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/stopwatch.h"
#include "engine/model.h"
#include "engine/prompt/media_item.h"
#include "engine/prompt/placement.h"

namespace stillframe {

/// A conversation as a list of typed segments. Every row's place is known before any work is done,
/// and nothing ever searches the tokens for where media goes.
struct PromptPlan {
  PromptPlan(std::shared_ptr<const Model> for_model, const Conversation& conversation,
             const MediaOptions& options);
  /// Of these very tokens, with no template around them.
  PromptPlan(std::shared_ptr<const Model> for_model, std::vector<TokenId> tokens);

  /// Works out `segments` and `rows` from the items' layouts, which decoding may have changed.
  /// Only a prompt with items can change.
  void assemble();

  /// If the prompt has `limit` tokens or more, its images are no longer enlarged to fill tiles.
  void shrink_images_to_fit(int limit);

  /// Why the prompt leaves no room for an answer, and what would help; nothing if it does.
  /// `memory_limit` is the longest context that fits in memory, if that is known.
  std::optional<Diagnostic> overflow(std::optional<int> memory_limit = {}) const;
  void require_room(std::optional<int> memory_limit = {}) const;

  /// What would make the costliest image and video cheaper.
  std::vector<Remedy> media_remedies() const;

  std::vector<Diagnostic> warnings() const;

  std::shared_ptr<const Model> model;
  std::vector<MediaItem> items;
  std::vector<int> order;         ///< Of the items in the prompt: a template may put images first.
  std::vector<MarkedText> texts;  ///< What stands before each of those, and after the last.
  std::vector<Segment> segments;
  int rows = 0;       ///< Without the tokens of items whose pruner cannot count them yet.
  int most_rows = 0;  ///< With all of those.
  int images_at_own_size = 0;
  Stopwatch::Clock::duration time_taken{};
};

}  // namespace stillframe
