#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "text/added_tokens.h"
#include "text/byte_pair_encoder.h"
#include "text/splitter.h"

namespace stillframe {

inline constexpr std::string_view kSpaceMark = "\u2581";

/// `text` with each `from` replaced.
std::string replaced(std::string_view text, std::string_view from, std::string_view to);

/// The stages that a tokenizer.json describes, in the order in which text passes through them.
struct TokenizerStages {
  AddedTokens added_tokens;
  bool normalizes_to_nfc = false;
  /// As in SentencePiece: the vocabulary spells characters, not bytes, with kSpaceMark for a space.
  bool marks_spaces = false;
  std::vector<Splitter> splitters;
  BytePairEncoder encoder;
  std::vector<TokenId> opening;
  /// The way back: what each token stands for, by id.
  struct Word {
    std::string bytes;
    std::string spelling;
  };
  std::vector<Word> words;
};

/// Refuses, by name, any stage or option that would change the tokens and is not implemented.
TokenizerStages read_tokenizer_stages(const std::filesystem::path& path);

}  // namespace stillframe
