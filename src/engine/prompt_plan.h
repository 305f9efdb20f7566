#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/stopwatch.h"
#include "engine/media_item.h"
#include "engine/model.h"

namespace stillframe {

/// A conversation as a list of typed segments. Every row's place is known before any work is done,
/// and nothing ever searches the tokens for where media goes.
struct PromptPlan {
  struct Slice {
    int item;
    int index;  ///< In the item's layout.
  };
  using Segment = std::variant<std::vector<TokenId>, Slice>;

  /// Refuses a conversation that does not fit the model's context.
  PromptPlan(std::shared_ptr<const Model> for_model, const std::vector<Message>& messages,
             const MediaOptions& options);

  /// Works out `segments` and `rows` from the items' layouts, which decoding may have changed.
  void assemble();

  /// Refuses the prompt unless it and one token of answer fit `limit`, which is `what`. The refusal
  /// gives `remedy`, if any, and the flags that make this prompt's media cheaper.
  void require_room(int limit, std::string_view what, const std::string& remedy) const;

  std::vector<std::string> warnings() const;

  std::shared_ptr<const Model> model;
  std::vector<MediaItem> items;
  std::vector<MarkedText> texts;  ///< What stands before each item, and after the last.
  std::vector<Segment> segments;
  int rows = 0;
  Stopwatch::Clock::duration time_taken{};
};

}  // namespace stillframe
