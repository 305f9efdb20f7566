#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/stopwatch.h"
#include "engine/model.h"
#include "engine/prompt/media_item.h"
#include "engine/prompt/placement.h"

namespace stillframe {

/// A request's prompt as a list of typed segments, each text tokens or media. Every token's place
/// is known before any pixel is decoded, so nothing ever searches the token ids for placeholders.
struct PromptPlan {
  /// Renders and tokenizes the request's messages or its `RawPrompt`, and probes its media. Once
  /// `stop` is requested, reading that media throws `Cancelled`.
  PromptPlan(std::shared_ptr<const Model> for_model, const Request& request,
             const std::stop_token& stop = {});
  /// A prompt of exactly these tokens.
  PromptPlan(std::shared_ptr<const Model> for_model, std::vector<TokenId> tokens);

  /// Brings `segments` and the lengths up to date with the items, whose layouts and pruned counts
  /// may change as they are decoded. Only text that has changed is tokenized again.
  void assemble();

  /// If the prompt has `limit` tokens or more, stops enlarging its small images to fill tiles.
  void shrink_images_to_fit(int limit);

  /// Says why the prompt leaves no room for an answer, and what would help. Nothing if there is
  /// room. `memory_limit` is the longest context that fits in memory, if that is known.
  std::optional<Diagnostic> overflow(std::optional<int> memory_limit = {}) const;
  void require_room(std::optional<int> memory_limit = {}) const;

  /// What would make the costliest image and video cheaper.
  std::vector<Remedy> media_remedies() const;

  std::vector<Diagnostic> warnings() const;

  /// What an answer to it is made of.
  AnswerSyntax syntax_with(const SamplingOptions& sampling) const;

  /// The prompt as transformers' processor gives it: with a placeholder id for each token of media,
  /// before pruning.
  std::vector<TokenId> token_ids() const;

  std::shared_ptr<const Model> model;
  std::vector<MediaItem> items;  ///< In the order of the request.
  /// The items' indices in the order of the prompt, which differs if the template moves images.
  std::vector<int> order;
  std::vector<MarkedText> texts;  ///< The text before each entry of `order`, and after the last.
  std::vector<Segment> segments;
  int length = 0;      ///< In tokens, without the items that a pruner cannot count yet.
  int max_length = 0;  ///< With those items, as if they were not pruned.
  int images_at_own_size = 0;
  AnswerSyntax answer_syntax;  ///< Without its `text`, which comes with the sampling options.
  /// Warnings from reading the request, such as of an unknown field. `warnings` starts with them.
  std::vector<Diagnostic> request_warnings;
  Stopwatch::Clock::duration time_taken{};

 private:
  struct TextHash {
    std::size_t operator()(const MarkedText& text) const {
      return std::hash<std::string>()(text.str());
    }
  };

  const std::vector<TokenId>& tokenize_once(MarkedText text);

  std::unordered_map<MarkedText, std::vector<TokenId>, TextHash> tokenized_;
};

}  // namespace stillframe
