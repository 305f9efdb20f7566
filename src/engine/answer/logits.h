#pragma once

#include <span>
#include <vector>

#include "platform/platform.h"
#include "text/tokenizer.h"

namespace stillframe {

class StepLogits;

/// One sequence's logits: a view of one row of a `StepLogits`, valid until that is assigned or
/// cleared. Only the thread that uses the platform may use it.
class Logits {
 public:
  /// The likeliest tokens, at least one, in the order of `is_likelier`. They are already on the
  /// host. They mean nothing unless `log_sum_exp` succeeds.
  std::span<const TokenLogit> top() const;

  /// The logarithm of the softmax's denominator: a logit less this is a log-probability. Throws if
  /// any logit is a NaN or infinite, since sampling would turn such a row into a plausible answer.
  float log_sum_exp() const;

  /// The whole row, [vocabulary]. It is downloaded on demand, and is valid until another row is.
  std::span<const float> all() const;

  // These two download the row only if `top` does not hold the answer.
  float of(TokenId token) const;
  std::vector<TokenLogit> likeliest(int count) const;

 private:
  friend StepLogits;
  Logits(StepLogits& step, int row) : step_(&step), row_(row) {}

  StepLogits* step_;
  int row_;
};

/// The logits of one decoder step. They stay on the device, and only each row's top-k and its
/// log-sum-exp come back unasked. The buffers are reused, so a steady step allocates nothing.
class StepLogits {
 public:
  /// logits: [rows, vocabulary], or empty for a step that yields no token. `candidates` is the most
  /// that any row's `Answer::candidates_needed` asks for. It affects only speed, never a result.
  void assign(Platform& platform, Tensor logits, int candidates);

  Logits operator[](int row);

  /// Gives the tensor back to the platform's workspace.
  void clear();

 private:
  friend Logits;
  static constexpr int kNoRow = -1;

  Platform* platform_ = nullptr;
  Tensor logits_;
  int candidates_ = 0;
  std::vector<TokenLogit> top_;  // [rows, candidates]
  std::vector<float> log_sum_exps_;
  std::vector<float> downloaded_;  // [vocabulary]
  int downloaded_row_ = kNoRow;
};

/// As `Logits::log_sum_exp`, for a row that is on the host.
float log_sum_exp(std::span<const float> logits);

/// The `count` likeliest tokens of a row that is on the host, in the order of `is_likelier`.
std::vector<TokenId> likeliest(std::span<const float> logits, int count);

}  // namespace stillframe
