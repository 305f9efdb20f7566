#include "text/jinja/token_stream.h"

#include <algorithm>

#include "text/jinja/errors.h"
#include "text/jinja/limits.h"

namespace stillframe::jinja {

TokenStream::TokenStream(std::string_view source, std::string_view origin)
    : tokens_(tokenize(source, origin)), origin_(origin) {}

const Token& TokenStream::peek(std::size_t ahead) const {
  return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

bool TokenStream::sees(std::string_view word, std::size_t ahead) const {
  const Token& token = peek(ahead);
  const bool is_word = token.kind == Token::Kind::kName || token.kind == Token::Kind::kSymbol;
  return is_word && token.text == word;
}

const Token& TokenStream::take() {
  const Token& token = peek();
  ++next_;
  return token;
}

bool TokenStream::accept(std::string_view word) {
  if (!sees(word)) return false;
  take();
  return true;
}

void TokenStream::require(std::string_view word) {
  if (!accept(word)) refuse_instead_of(fmt::format("{:?}", word));
}

const std::string& TokenStream::require_name() {
  if (peek().kind != Token::Kind::kName) refuse_instead_of("a name");
  return take().text;
}

void TokenStream::refuse(std::string_view cause) const { fail_at(origin_, peek().line, cause); }

void TokenStream::refuse_instead_of(std::string_view expected) const {
  if (peek().kind == Token::Kind::kEnd) refuse(fmt::format("expected {} before the end", expected));
  refuse(fmt::format("expected {}, got {:?}", expected, peek().text));
}

TokenStream::Nesting::Nesting(TokenStream& tokens) : depth_(tokens.depth_) {
  if (depth_ == kMaxDepth) tokens.refuse(fmt::format("nested more than {} deep", kMaxDepth));
  ++depth_;
}

}  // namespace stillframe::jinja
