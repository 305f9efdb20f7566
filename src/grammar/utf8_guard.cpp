#include "grammar/utf8_guard.h"

#include <optional>

#include "text/utf8.h"

namespace stillframe {
namespace {

/// The unfinished character at the end, which may be empty. Nothing if no valid text begins so.
std::optional<std::string> unfinished_end(std::string_view bytes) {
  const std::size_t at = find_invalid_utf8(bytes);
  if (at == std::string::npos) return "";
  const std::string_view end = bytes.substr(at);
  const auto lead = static_cast<unsigned char>(end.front());
  if (lead < 0xC2 || lead > 0xF4 || first_character(end).length < end.size()) return std::nullopt;
  return std::string(end);
}

}  // namespace

PartialTokens::PartialTokens(Tokenizer tokenizer) : tokenizer_(std::move(tokenizer)) {
  for (TokenId token = 0; token < tokenizer_.size(); ++token) {
    const std::optional<std::string> end = unfinished_end(tokenizer_.bytes(token));
    if (end != "") all_.push_back(token);
    if (!end) never_first_.push_back(token);
  }
}

void Utf8Guard::narrow(TokenMask& mask) const {
  const std::string& unfinished = unfinished_.back();
  for (const TokenId token : unfinished.empty() ? tokens_.never_first_ : tokens_.all_) {
    if (!mask.allows(token)) continue;
    if (!unfinished_end(unfinished + std::string(tokens_.tokenizer_.bytes(token)))) {
      mask.set(token, false);
    }
  }
}

void Utf8Guard::accept(TokenId token) {
  const std::string bytes = unfinished_.back() + std::string(tokens_.tokenizer_.bytes(token));
  unfinished_.push_back(unfinished_end(bytes).value_or(""));
}

}  // namespace stillframe
