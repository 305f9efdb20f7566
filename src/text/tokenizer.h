#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/marked_text.h"

namespace stillframe {

using TokenId = std::int32_t;

struct TokenizerStages;

/// Byte-pair encoding as a tokenizer.json describes it. Safe to share between threads.
class Tokenizer {
 public:
  /// `config_json` is the model's tokenizer_config.json, which may add tokens.
  explicit Tokenizer(const std::filesystem::path& tokenizer_json,
                     const std::optional<std::filesystem::path>& config_json = {});

  /// Adds no tokens of its own: the chat template writes those. Refuses invalid UTF-8.
  std::vector<TokenId> encode(const MarkedText& text) const;
  /// What the model expects before a text that no template wrote: "<bos>", or nothing.
  std::span<const TokenId> bos_tokens() const;

  /// What the token stands for, which may be part of a character. Empty for an unknown id.
  std::string_view bytes(TokenId token) const;
  /// How the vocabulary writes it: "Ġthe" for " the".
  std::string_view spelling(TokenId token) const;
  bool is_special(TokenId token) const;
  /// The added token that is spelled like this.
  std::optional<TokenId> added_token(std::string_view text) const;
  /// One more than the largest id.
  int size() const;

 private:
  std::shared_ptr<const TokenizerStages> stages_;
};

}  // namespace stillframe
