#include "engine/answer/constraint.h"

#include "base/error.h"

namespace stillframe {

Constraint::Constraint(const Grammar& grammar, int vocabulary, std::vector<TokenId> ending_tokens)
    : matcher_(grammar.start()), ending_tokens_(std::move(ending_tokens)), mask_(vocabulary) {
  std::erase_if(ending_tokens_, [&](TokenId token) { return token < 0 || token >= vocabulary; });
  fill_mask();
}

bool Constraint::is_ready() {
  std::unique_lock lock(mutex_);
  return filled_.wait_until(lock, taken_at_ + kPatience, [&] { return is_filled_; });
}

const TokenMask& Constraint::take_mask() {
  const std::scoped_lock lock(mutex_);
  expect(std::exchange(is_filled_, false), "a mask that is ready");
  taken_at_ = std::chrono::steady_clock::now();
  return mask_;
}

void Constraint::advance(TokenId token) {
  matcher_->accept(token);
  fill_mask();
  const std::scoped_lock lock(mutex_);
  is_filled_ = true;
  filled_.notify_one();
}

void Constraint::fill_mask() {
  matcher_->fill(mask_);
  for (const TokenId token : ending_tokens_) mask_.set(token, false);
  can_go_on_ = mask_.allows_any();
  for (const TokenId token : ending_tokens_) mask_.set(token, matcher_->is_complete());
  if (!mask_.allows_any()) fail("the answer's form cannot be finished with these stop tokens");
}

}  // namespace stillframe
