#include "engine/answer/logits.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "platform/cpu/logit_kernels.h"

namespace stillframe {
namespace {

float require_finite(float log_sum_exp) {
  if (std::isfinite(log_sum_exp)) return log_sum_exp;
  fail({.kind = ErrorKind::kInternal,
        .cause = "the model's output is not a number; its weights may be damaged, or its keys and "
                 "values too large for float16",
        .remedies = {{"try", "quantization", "none"}}});
}

std::vector<TokenLogit> top_of_row(std::span<const float> logits, int count) {
  std::vector<TokenLogit> top(std::min<std::size_t>(count, logits.size()));
  cpu::find_top(logits, top);
  return top;
}

}  // namespace

std::span<const TokenLogit> Logits::top() const {
  return std::span(step_->top_).subspan(row_ * step_->candidates_, step_->candidates_);
}

float Logits::log_sum_exp() const { return require_finite(step_->log_sum_exps_[row_]); }

std::span<const float> Logits::all() const {
  if (step_->downloaded_row_ != row_) {
    step_->downloaded_row_ = StepLogits::kNoRow;  // In case the download fails halfway.
    step_->downloaded_.resize(step_->logits_.columns());
    step_->platform_->download_to(step_->logits_.slice_rows(row_, 1), step_->downloaded_);
    step_->downloaded_row_ = row_;
  }
  return step_->downloaded_;
}

float Logits::of(TokenId token) const {
  const std::span<const TokenLogit> known = top();
  const auto found = std::ranges::find(known, token, &TokenLogit::token);
  return found != known.end() ? found->logit : all()[token];
}

std::vector<TokenLogit> Logits::likeliest(int count) const {
  const std::span<const TokenLogit> known = top();
  if (count > std::ssize(known)) return top_of_row(all(), count);
  return {known.begin(), known.begin() + count};
}

void StepLogits::assign(Platform& platform, Tensor logits, int candidates) {
  clear();
  if (!logits) return;
  candidates_ = std::clamp(candidates, 1, std::min(kMaxTopLogits, logits.columns()));
  top_.resize(logits.rows() * candidates_);
  log_sum_exps_.resize(logits.rows());
  platform.top_logits(logits, top_, log_sum_exps_);
  platform_ = &platform;
  logits_ = std::move(logits);
}

Logits StepLogits::operator[](int row) {
  expect(row >= 0 && row < logits_.rows(), "a row of the step's logits");
  return {*this, row};
}

void StepLogits::clear() {
  logits_ = {};
  downloaded_row_ = kNoRow;
}

float log_sum_exp(std::span<const float> logits) {
  return require_finite(cpu::log_sum_exp(logits));
}

std::vector<TokenId> likeliest(std::span<const float> logits, int count) {
  std::vector<TokenId> tokens;
  for (const TokenLogit& entry : top_of_row(logits, count)) tokens.push_back(entry.token);
  return tokens;
}

}  // namespace stillframe
