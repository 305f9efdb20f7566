#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stillframe::jinja {

struct Token {
  enum class Kind {
    kText,     ///< Literal text between tags, after white space control.
    kName,     ///< Keywords too.
    kString,   ///< With its escapes resolved.
    kInteger,  ///< Its digits.
    kSymbol,   ///< An operator, a bracket, or one of {{ }} {% %}.
    kEnd,
  };
  Kind kind;
  std::string text;
  int line;
};

/// Follows Jinja with `trim_blocks` and `lstrip_blocks` on, as in transformers. The last token is
/// kEnd.
std::vector<Token> tokenize(std::string_view source, std::string_view origin);

}  // namespace stillframe::jinja
