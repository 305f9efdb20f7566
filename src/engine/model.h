#pragma once

#include <memory>
#include <vector>

#include "checkpoint/tracked_repository.h"
#include "models/family.h"
#include "stillframe/processor.h"
#include "text/chat_template.h"

namespace stillframe {

/// How the refusal of a prompt that is too long begins. Clients such as LiteLLM know it by these
/// words, which are OpenAI's.
std::string context_limit_phrase(int tokens);

/// All of a model but its weights.
struct Model {
  explicit Model(const ModelOptions& options);

  /// Refuses at once a text that is far too long for the context, and would take long to split.
  void check_length(const MarkedText& text) const;
  /// After that check.
  std::vector<TokenId> tokenize(const MarkedText& text) const;

  /// Follows the content of every file that shapes an answer: settings, tokenizer, chat template
  /// and weights. It does not cover the options. Each call reads a folder's weights whole.
  Digest fingerprint() const { return repository->fingerprint(); }

  std::unique_ptr<const TrackedRepository> repository;
  std::unique_ptr<const Family> family;
  int context_length;
  Tokenizer tokenizer;
  Config tokenizer_config;
  Config generation_config;
  ChatTemplate chat_template;
  std::vector<TokenId> stop_tokens;
  ProgressCallback on_progress;
  std::function<void(std::string_view)> on_wait;
  Spelling spelling;
};

}  // namespace stillframe
