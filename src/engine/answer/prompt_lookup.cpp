#include "engine/answer/prompt_lookup.h"

#include <algorithm>

namespace stillframe {
namespace {

/// Ordinary prose repeats shorter runs all the time, and seldom goes on alike.
constexpr int kShortestMatch = 4;
/// A draft is this much shorter than its match.
constexpr int kCaution = 2;

}  // namespace

PromptLookup::PromptLookup(std::span<const TokenId> prompt, int longest_draft)
    : tokens_(prompt.begin(), prompt.end()), longest_draft_(longest_draft) {}

std::span<const TokenId> PromptLookup::draft() const {
  const int size = static_cast<int>(tokens_.size());
  std::span<const TokenId> best;
  // The latest of the matches that give the longest draft.
  for (int end = size - 1; end >= kShortestMatch && std::ssize(best) < longest_draft_; --end) {
    const int most = std::min(end, longest_draft_ + kCaution);
    int matched = 0;
    while (matched < most && tokens_[end - 1 - matched] == tokens_[size - 1 - matched]) ++matched;
    const int length = std::min(matched - kCaution, size - end);
    if (matched >= kShortestMatch && length > std::ssize(best)) {
      best = std::span(tokens_).subspan(end, length);
    }
  }
  return best;
}

}  // namespace stillframe
