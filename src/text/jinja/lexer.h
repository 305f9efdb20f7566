#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stillframe::jinja {

struct Token {
  enum class Kind {
    kText,     ///< What stands between tags, less the white space that they trim.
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

/// Treats white space as Jinja does with `trim_blocks` and `lstrip_blocks`. Ends in a kEnd token.
std::vector<Token> tokenize(std::string_view source, std::string_view origin);

}  // namespace stillframe::jinja
