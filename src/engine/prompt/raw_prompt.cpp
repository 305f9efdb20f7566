#include "engine/prompt/raw_prompt.h"

#include <algorithm>

#include "base/error.h"
#include "text/utf8.h"

namespace stillframe {

std::vector<TokenId> tokenize_raw(const std::string& text, const Model& model, bool adds_bos) {
  std::vector<TokenId> tokens = model.tokenize(MarkedText::markup(text));
  const std::span<const TokenId> bos = model.tokenizer.bos_tokens();
  const bool has_bos = std::ranges::mismatch(bos, tokens).in1 == bos.end();
  if (adds_bos && !has_bos) tokens.insert(tokens.begin(), bos.begin(), bos.end());
  return tokens;
}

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
