#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "text/jinja/lexer.h"

namespace stillframe::jinja {

/// The parser's cursor over a template's tokens. A `word` is a name or a symbol: `sees` tests for
/// one, `accept` consumes it if it is next, and `require` fails if it is not.
class TokenStream {
 public:
  TokenStream(std::string_view source, std::string_view origin);

  const Token& peek(std::size_t ahead = 0) const;
  bool sees(std::string_view word, std::size_t ahead = 0) const;

  const Token& take();
  bool accept(std::string_view word);
  void require(std::string_view word);
  const std::string& require_name();

  [[noreturn]] void refuse(std::string_view cause) const;
  [[noreturn]] void refuse_instead_of(std::string_view expected) const;

  /// Counts one level of the parser's recursion, and fails beyond `kMaxDepth`.
  class Nesting {
   public:
    explicit Nesting(TokenStream& tokens);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

 private:
  std::vector<Token> tokens_;
  std::string_view origin_;
  std::size_t next_ = 0;
  int depth_ = 0;
};

}  // namespace stillframe::jinja
