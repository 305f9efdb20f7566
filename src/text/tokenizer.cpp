#include "text/tokenizer.h"

#include "base/error.h"
#include "text/nfc.h"
#include "text/tokenizer_stages.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

void encode_words(const TokenizerStages& stages, std::string_view text,
                  std::vector<TokenId>& tokens) {
  if (text.empty()) return;
  const std::string normalized = stages.marks_spaces        ? replaced(text, " ", kSpaceMark)
                                 : stages.normalizes_to_nfc ? to_nfc(text)
                                                            : std::string(text);
  std::vector<std::string_view> words{normalized};
  for (const Splitter& splitter : stages.splitters) words = splitter.split(words);
  for (const std::string_view word : words) stages.encoder.encode(word, tokens);
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& tokenizer_json)
    : stages_(std::make_shared<TokenizerStages>(read_tokenizer_stages(tokenizer_json))) {}

std::vector<TokenId> Tokenizer::encode(const MarkedText& text) const {
  const std::string_view whole = text.str();
  if (const std::size_t invalid = find_invalid_utf8(whole); invalid != std::string::npos) {
    fail("the text is not valid UTF-8 at byte {}", invalid);
  }
  std::vector<TokenId> tokens;
  std::size_t done = 0;
  while (const auto added = stages_->added_tokens.find(text, done)) {
    encode_words(*stages_, whole.substr(done, added->offset - done), tokens);
    tokens.push_back(added->token);
    done = added->offset + added->length;
  }
  encode_words(*stages_, whole.substr(done), tokens);
  return tokens;
}

std::span<const TokenId> Tokenizer::opening() const { return stages_->opening; }

std::string_view Tokenizer::bytes(TokenId token) const {
  if (token < 0 || token >= size()) return {};
  return stages_->words[token].bytes;
}

std::string_view Tokenizer::spelling(TokenId token) const {
  if (token < 0 || token >= size()) return {};
  return stages_->words[token].spelling;
}

bool Tokenizer::is_special(TokenId token) const { return stages_->added_tokens.is_special(token); }

std::optional<TokenId> Tokenizer::added_token(std::string_view text) const {
  return stages_->added_tokens.spelled(text);
}

int Tokenizer::size() const { return static_cast<int>(stages_->words.size()); }

}  // namespace stillframe
