#include "text/tokenizer.h"

#include <variant>

#include "base/error.h"
#include "text/tokenizer_stages.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

void encode_words(const TokenizerStages& stages, std::string_view text,
                  std::vector<TokenId>& tokens) {
  const std::string normalized = stages.normalize(text);
  std::vector<std::string_view> words{normalized};
  for (const Splitter& splitter : stages.pre_tokenizer) words = splitter.split(words);
  for (const std::string_view word : words) stages.encoder.encode(word, tokens);
}

/// Markup and plain text are normalized separately, so that each byte keeps its mark. A combining
/// accent at the boundary is composed with its letter later, when `encode_words` normalizes again.
MarkedText normalize_runs(const TokenizerStages& stages, const MarkedText& text) {
  MarkedText normalized;
  for (const MarkedText& run : text.runs()) {
    const auto mark = run.is_markup(0, 1) ? MarkedText::markup : MarkedText::plain;
    normalized += mark(stages.normalize(run.str()));
  }
  return normalized;
}

/// Encodes the text between two added tokens that were matched before normalization.
void encode_gap(const TokenizerStages& stages, const MarkedText& text,
                std::vector<TokenId>& tokens) {
  if (stages.normalized_tokens.empty()) return encode_words(stages, text.str(), tokens);
  for (const auto& piece : stages.normalized_tokens.split(normalize_runs(stages, text))) {
    if (const auto* token = std::get_if<TokenId>(&piece)) {
      tokens.push_back(*token);
    } else {
      encode_words(stages, std::get<MarkedText>(piece).str(), tokens);
    }
  }
}

}  // namespace

Tokenizer::Tokenizer(const std::filesystem::path& tokenizer_json,
                     const std::optional<std::filesystem::path>& config_json)
    : stages_(
          std::make_shared<TokenizerStages>(read_tokenizer_stages(tokenizer_json, config_json))) {}

std::vector<TokenId> Tokenizer::encode(const MarkedText& text) const {
  if (const std::size_t invalid = find_invalid_utf8(text.str()); invalid != std::string::npos) {
    fail("the text is not valid UTF-8 at byte {}", invalid);
  }
  std::vector<TokenId> tokens;
  for (const auto& piece : stages_->raw_tokens.split(text)) {
    if (const auto* token = std::get_if<TokenId>(&piece)) {
      tokens.push_back(*token);
    } else {
      encode_gap(*stages_, std::get<MarkedText>(piece), tokens);
    }
  }
  return tokens;
}

std::span<const TokenId> Tokenizer::bos_tokens() const { return stages_->bos_tokens; }

std::string_view Tokenizer::bytes(TokenId token) const {
  if (token < 0 || token >= size()) return {};
  return stages_->vocabulary[token].bytes;
}

std::string_view Tokenizer::spelling(TokenId token) const {
  if (token < 0 || token >= size()) return {};
  return stages_->vocabulary[token].spelling;
}

bool Tokenizer::is_special(TokenId token) const { return stages_->special_ids.contains(token); }

std::optional<TokenId> Tokenizer::added_token(std::string_view text) const {
  const auto found = stages_->added_ids.find(text);
  if (found == stages_->added_ids.end()) return std::nullopt;
  return found->second;
}

int Tokenizer::size() const { return static_cast<int>(stages_->vocabulary.size()); }

}  // namespace stillframe
