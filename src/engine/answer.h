#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "engine/model.h"
#include "engine/sampler.h"
#include "text/utf8.h"

namespace stillframe {

/// Grows an answer from the decoder's logits, a token at a time.
class Answer {
 public:
  Answer(const Model& model, const SamplingOptions& options,
         std::function<void(std::string_view)> on_text);

  /// Chooses and records a token. Returns it, unless it ends the answer.
  std::optional<TokenId> extend(std::span<const float> logits);

  /// Fills in the text, the tokens and the reason for finishing.
  void finish(Completion& completion) &&;

 private:
  void write(const std::string& text);

  const Model& model_;
  int top_logprobs_;
  Sampler sampler_;
  std::function<void(std::string_view)> on_text_;
  Utf8Stream utf8_;
  std::string text_;
  std::vector<GeneratedToken> tokens_;
  bool stopped_ = false;
};

}  // namespace stillframe
