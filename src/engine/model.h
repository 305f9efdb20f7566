#pragma once

#include <memory>
#include <vector>

#include "checkpoint/checkpoint.h"
#include "engine/prompt/tool_prompt.h"
#include "grammar/compiler.h"
#include "models/family.h"
#include "stillframe/processor.h"
#include "text/chat_template.h"

namespace stillframe {

/// The first words of the refusal of a prompt that is too long. They are OpenAI's, and clients such
/// as LiteLLM match on them.
std::string context_limit_phrase(int tokens);

/// Everything about a model except its weights: config, tokenizer and chat template.
struct Model {
  explicit Model(const ModelOptions& options);

  /// Refuses a text that is far too long for the context, without spending time on tokenizing it.
  void check_length(const MarkedText& text) const;
  /// Calls `check_length` first.
  std::vector<TokenId> tokenize(const MarkedText& text) const;

  /// A digest of every file that shapes an answer: settings, tokenizer, chat template and weights.
  /// It does not cover the options. For a model in a local folder, each call reads all the weights.
  Digest fingerprint() const { return checkpoint.fingerprint(); }

  Checkpoint checkpoint;
  const Repository* repository;  ///< The checkpoint's small files.
  std::unique_ptr<const Family> family;
  int context_length;
  Tokenizer tokenizer;
  Config tokenizer_config;
  Config generation_config;
  ChatTemplate chat_template;
  std::vector<TokenId> stop_tokens;
  ToolSupport tool_support;
  std::optional<ReasoningFormat> reasoning_format;  ///< If an answer's reasoning is told apart.
  GrammarCompiler grammars;
  ProgressCallback on_progress;
  std::function<void(std::string_view)> on_wait;
  Spelling spelling;
};

}  // namespace stillframe
