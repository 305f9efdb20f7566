#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "grammar/compiler.h"

namespace stillframe {

/// Holds one answer to its grammar. The compute thread samples each token under a mask, and the
/// request's thread works out the next mask, so a slow grammar delays only its own answer. That
/// thread also sends the answer, so a reader who stalls pauses it until the server gives up on
/// them.
///
/// Where the grammar forces the text, such as a JSON key, the request's thread runs ahead: it
/// drafts the tokens that would spell it, and works out the mask after each. The model may still
/// spell it otherwise.
class Constraint {
 public:
  struct Choices {
    TokenMask mask;
    bool can_go_on = true;  ///< Whether the mask allows any token that does not end the answer.
  };

  /// Works out the first mask. The `ending_tokens` are allowed wherever the grammar is complete.
  Constraint(const Grammar& grammar, const Tokenizer& tokenizer, std::vector<TokenId> ending_tokens,
             int longest_draft);

  // For the compute thread:

  /// Whether the next token's mask is there, which the other three need. That mostly takes
  /// microseconds, and an answer that missed every other step would be half as fast, so this waits
  /// a moment for it.
  bool is_ready();
  const Choices& choices() const { return choices_[taken_]; }
  std::span<const TokenId> draft() const { return std::span(draft_).subspan(taken_); }
  /// Moves past the token that was chosen. It stays ready only if that was the draft's next.
  void take(TokenId token);

  /// For the request's thread, after each `take`: works out the next masks, unless they are there.
  void advance(TokenId token);

 private:
  static constexpr std::chrono::milliseconds kPatience{1};

  void look_ahead();
  /// Returns whether any token may come next.
  bool fill(Choices& choices);

  const Tokenizer& tokenizer_;
  std::unique_ptr<GrammarMatcher> matcher_;  // It has accepted the whole draft.
  std::vector<TokenId> ending_tokens_;
  std::size_t longest_draft_;
  std::vector<TokenId> draft_;
  std::vector<Choices> choices_;  // Before each token of the draft, and after its last.
  std::size_t taken_ = 0;         // Of the draft, by the compute thread.
  std::size_t followed_ = 0;      // And by the request's thread.

  std::mutex mutex_;
  std::condition_variable filled_;
  bool is_filled_ = true;
  std::chrono::steady_clock::time_point taken_at_;
};

}  // namespace stillframe
