#include "engine/prompt/raw_prompt.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

std::string detokenize(std::span<const TokenId> tokens, const Model& model) {
  std::string bytes;
  for (const TokenId token : tokens) {
    if (token < 0 || token >= model.tokenizer.size()) {
      fail("token {} is outside the vocabulary of {}", token, model.tokenizer.size());
    }
    bytes += model.tokenizer.bytes(token);
  }
  return to_valid_utf8(bytes);
}

}  // namespace

std::vector<TokenId> token_ids_of(const RawPrompt& prompt, const Model& model, bool adds_bos) {
  const auto* text = std::get_if<std::string>(&prompt.content);
  if (!text) return std::get<std::vector<TokenId>>(prompt.content);
  std::vector<TokenId> tokens = model.tokenize(MarkedText::markup(*text));
  const std::span<const TokenId> bos = model.tokenizer.bos_tokens();
  const bool has_bos = std::ranges::mismatch(bos, tokens).in1 == bos.end();
  if (adds_bos && !has_bos) tokens.insert(tokens.begin(), bos.begin(), bos.end());
  return tokens;
}

std::string text_of(const RawPrompt& prompt, const Model& model) {
  const auto* text = std::get_if<std::string>(&prompt.content);
  return text ? *text : detokenize(std::get<std::vector<TokenId>>(prompt.content), model);
}

MarkedText markup_of(const RawPrompt& prompt, const Model& model) {
  if (const auto* text = std::get_if<std::string>(&prompt.content)) {
    const std::string bos = detokenize(model.tokenizer.bos_tokens(), model);
    return MarkedText::markup(text->starts_with(bos) ? *text : bos + *text);
  }
  const auto& tokens = std::get<std::vector<TokenId>>(prompt.content);
  MarkedText text = MarkedText::markup(detokenize(tokens, model));
  if (model.tokenize(text) != tokens) {
    fail("with media, prompt_token_ids must be split as the tokenizer would split their text");
  }
  return text;
}

}  // namespace stillframe
