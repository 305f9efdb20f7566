#pragma once

#include <chrono>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "grammar/compiler.h"

namespace stillframe {

/// Holds one answer to its grammar. The compute thread samples each token under a mask, and the
/// request's thread works out the next mask, so a slow grammar delays only its own answer. That
/// thread also sends the answer, so a reader who stalls pauses it until the server gives up on
/// them.
class Constraint {
 public:
  /// Works out the first mask. The `ending_tokens` are allowed wherever the grammar is complete.
  Constraint(const Grammar& grammar, int vocabulary, std::vector<TokenId> ending_tokens);

  // For the compute thread:

  /// Whether the next token's mask is there. That mostly takes microseconds, and an answer that
  /// missed every other step would be half as fast, so this waits a moment for it.
  bool is_ready();
  /// It is valid until the `advance` that this calls for.
  const TokenMask& take_mask();
  /// Whether the mask allows any token that does not end the answer.
  bool can_go_on() const { return can_go_on_; }

  /// For the request's thread: follows the token that was chosen, and works out the next mask.
  void advance(TokenId token);

 private:
  static constexpr std::chrono::milliseconds kPatience{1};

  void fill_mask();

  std::unique_ptr<GrammarMatcher> matcher_;
  std::vector<TokenId> ending_tokens_;
  TokenMask mask_;
  bool can_go_on_ = true;

  std::mutex mutex_;
  std::condition_variable filled_;
  bool is_filled_ = true;
  std::chrono::steady_clock::time_point taken_at_;
};

}  // namespace stillframe
