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

inline constexpr std::string_view kSpaceMark = "\u2581";

/// The stages that a tokenizer.json describes, in the order in which text passes through them.
struct TokenizerStages {
  AddedTokenMatcher raw_tokens;
  bool normalizes_to_nfc = false;
  /// As in SentencePiece: the vocabulary spells characters, not bytes, with kSpaceMark for a space.
  bool marks_spaces = false;
  AddedTokenMatcher normalized_tokens;
  std::vector<Splitter> splitters;
  BytePairEncoder encoder;
  std::vector<TokenId> bos_tokens;
  /// The way back: what each token stands for, by id.
  struct Word {
    std::string bytes;
    std::string spelling;
  };
  std::vector<Word> words;
  std::map<std::string, TokenId, std::less<>> added_ids;
  std::unordered_set<TokenId> special_ids;

  std::string normalize(std::string_view text) const;
};

/// Refuses, by name, any stage or option that would change the tokens and is not implemented.
TokenizerStages read_tokenizer_stages(const std::filesystem::path& tokenizer_json,
                                      const std::optional<std::filesystem::path>& config_json);

}  // namespace stillframe
