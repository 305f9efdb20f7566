#include "engine/answer/constraint.h"

#include "base/error.h"
#include "grammar/forced_token.h"

namespace stillframe {

Constraint::Constraint(const Grammar& grammar, const Tokenizer& tokenizer,
                       std::vector<TokenId> ending_tokens, int longest_draft)
    : tokenizer_(tokenizer),
      matcher_(grammar.start()),
      ending_tokens_(std::move(ending_tokens)),
      longest_draft_(longest_draft) {
  std::erase_if(ending_tokens_,
                [&](TokenId token) { return token < 0 || token >= tokenizer.size(); });
  look_ahead();
}

bool Constraint::is_ready() {
  std::unique_lock lock(mutex_);
  return filled_.wait_until(lock, taken_at_ + kPatience, [&] { return is_filled_; });
}

void Constraint::take(TokenId token) {
  const std::scoped_lock lock(mutex_);
  expect(is_filled_, "a mask that is ready");
  is_filled_ = taken_ < draft_.size() && token == draft_[taken_];
  taken_ = is_filled_ ? taken_ + 1 : 0;
  taken_at_ = std::chrono::steady_clock::now();
}

void Constraint::advance(TokenId token) {
  if (followed_ < draft_.size() && token == draft_[followed_]) {
    ++followed_;
    return;
  }
  matcher_->roll_back(static_cast<int>(draft_.size() - std::exchange(followed_, 0)));
  matcher_->accept(token);
  look_ahead();
  const std::scoped_lock lock(mutex_);
  is_filled_ = true;
  filled_.notify_one();
}

void Constraint::look_ahead() {
  draft_.clear();
  while (true) {
    if (choices_.size() == draft_.size()) choices_.push_back({TokenMask(tokenizer_.size())});
    Choices& choices = choices_[draft_.size()];
    if (!fill(choices)) {
      if (draft_.empty()) fail("the answer's form cannot be finished with these stop tokens");
      // The answer may never come to this dead end.
      matcher_->roll_back(1);
      return draft_.pop_back();
    }
    if (draft_.size() == longest_draft_ || matcher_->is_complete()) return;
    const std::optional<TokenId> forced = find_forced_token(choices.mask, tokenizer_);
    if (!forced) return;
    matcher_->accept(*forced);
    draft_.push_back(*forced);
  }
}

bool Constraint::fill(Choices& choices) {
  TokenMask& mask = choices.mask;
  matcher_->fill(mask);
  for (const TokenId token : ending_tokens_) mask.set(token, false);
  choices.can_go_on = mask.allows_any();
  for (const TokenId token : ending_tokens_) mask.set(token, matcher_->is_complete());
  return mask.allows_any();
}

}  // namespace stillframe
