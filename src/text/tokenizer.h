#pragma once

// text/ turns a conversation into token ids. `ChatTemplate` renders the model's Jinja template to a
// `MarkedText`, and `Tokenizer` encodes that.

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

/// A BPE (byte-pair encoding) tokenizer, loaded from a Hugging Face tokenizer.json. It supports
/// byte-level BPE as in GPT-2, and SentencePiece-style BPE with byte fallback. Thread-safe.
class Tokenizer {
 public:
  /// `config_json` is the model's tokenizer_config.json, which may add tokens.
  explicit Tokenizer(const std::filesystem::path& tokenizer_json,
                     const std::optional<std::filesystem::path>& config_json = {});

  /// Adds no BOS or EOS, because the chat template writes those. Refuses invalid UTF-8.
  std::vector<TokenId> encode(const MarkedText& text) const;
  /// The tokens to put before a raw prompt that no chat template wrote. May be empty.
  std::span<const TokenId> bos_tokens() const;

  /// The token's decoded bytes, which may be part of a UTF-8 character. Empty for an unknown id.
  std::string_view bytes(TokenId token) const;
  /// The token as the vocabulary writes it, like `convert_ids_to_tokens`: "Ġthe" for " the".
  std::string_view spelling(TokenId token) const;
  bool is_special(TokenId token) const;
  /// The id of the added token whose content is `text`, if there is one.
  std::optional<TokenId> added_token(std::string_view text) const;
  /// One more than the largest id.
  int size() const;

 private:
  std::shared_ptr<const TokenizerStages> stages_;
};

}  // namespace stillframe
