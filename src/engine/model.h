#pragma once

#include <memory>
#include <vector>

#include "models/family.h"
#include "stillframe/processor.h"

namespace stillframe {

/// All of a model but its weights.
struct Model {
  explicit Model(const ModelOptions& options);

  std::unique_ptr<const Repository> repository;
  std::unique_ptr<const Family> family;
  int context_length;
  Tokenizer tokenizer;
  ChatTemplate chat_template;
  std::vector<TokenId> stop_tokens;
  ProgressCallback on_progress;
};

}  // namespace stillframe
