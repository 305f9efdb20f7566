#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "text/added_tokens.h"
#include "text/byte_pair_encoder.h"
#include "text/splitter.h"

namespace stillframe {

/// "▁", which SentencePiece writes in place of a space.
inline constexpr std::string_view kSpaceMark = "\u2581";

/// The pipeline that a tokenizer.json describes, in the order in which text passes through it.
struct TokenizerStages {
  AddedTokenMatcher raw_tokens;  ///< Added tokens that are matched before normalization.
  bool normalizes_to_nfc = false;
  /// Whether the vocabulary is SentencePiece-style (characters, with kSpaceMark for a space and
  /// byte fallback) rather than byte-level.
  bool is_sentencepiece = false;
  AddedTokenMatcher normalized_tokens;  ///< Those that are matched after it.
  std::vector<Splitter> pre_tokenizer;
  BytePairEncoder encoder;
  std::vector<TokenId> bos_tokens;

  struct Entry {
    std::string bytes;
    std::string spelling;
  };
  std::vector<Entry> vocabulary;  ///< Indexed by token id, for decoding.
  std::map<std::string, TokenId, std::less<>> added_ids;
  std::unordered_set<TokenId> special_ids;

  std::string normalize(std::string_view text) const;
};

/// Fails, naming the key, on any unsupported stage or option that would change the tokens.
TokenizerStages read_tokenizer_stages(const std::filesystem::path& tokenizer_json,
                                      const std::optional<std::filesystem::path>& config_json);

}  // namespace stillframe
