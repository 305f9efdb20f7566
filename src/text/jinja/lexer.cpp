#include "text/jinja/lexer.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <utility>

#include "text/jinja/errors.h"
#include "text/jinja/limits.h"
#include "text/jinja/python_strings.h"
#include "text/utf8.h"

namespace stillframe::jinja {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// A longer symbol comes before its prefix.
constexpr auto kSymbols = std::to_array<std::string_view>(
    {"==", "!=", "<=", ">=", "//", "**", "<", ">", "=", "+", "-", "*", "/",
     "%",  "~",  "|",  ".",  ",",  ":",  "(", ")", "[", "]", "{", "}"});

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || is_digit(c);
}

/// Jinja reads every kind of line break as "\n", and drops one at the very end.
std::string normalize_line_breaks(std::string_view source) {
  std::string normalized;
  char previous = 0;
  for (const char c : source) {
    if (c != '\n' || previous != '\r') normalized += c == '\r' ? '\n' : c;
    previous = c;
  }
  if (normalized.ends_with('\n')) normalized.pop_back();
  return normalized;
}

std::size_t find_tag(std::string_view text) {
  std::size_t brace = text.find('{');
  while (brace != kNowhere && text.substr(brace + 1, 1).find_first_of("{%#") != 0) {
    brace = text.find('{', brace + 1);
  }
  return brace;
}

class Lexer {
 public:
  Lexer(std::string_view source, std::string_view origin) : rest_(source), origin_(origin) {}

  std::vector<Token> tokens() && {
    for (read_text(); !rest_.empty(); read_text()) {
      if (rest_.starts_with("{#")) {
        skip_comment();
      } else {
        read_tag();
      }
    }
    emit(Token::Kind::kEnd, "");
    return std::move(tokens_);
  }

 private:
  void read_text() {
    const std::size_t length = std::min(find_tag(rest_), rest_.size());
    const std::string_view opening = rest_.substr(length, 3);
    std::string_view text = rest_.substr(0, length);
    if (opening.ends_with('-')) {
      text = rstrip(text);
    } else if (!opening.empty() && !opening.starts_with("{{") && !opening.ends_with('+')) {
      text = without_final_indent(text);
    }
    if (!text.empty()) emit(Token::Kind::kText, text);
    take(length);
  }

  /// `lstrip_blocks`: drops the indentation before a block tag that starts its line.
  std::string_view without_final_indent(std::string_view text) const {
    const std::size_t line_break = text.rfind('\n');
    if (line_break == kNowhere && !at_line_start_) return text;
    const std::size_t line_start = line_break == kNowhere ? 0 : line_break + 1;
    return lstrip(text.substr(line_start)).empty() ? text.substr(0, line_start) : text;
  }

  void skip_comment() {
    take_opening();
    const std::size_t end = rest_.find("#}");
    if (end == kNowhere) refuse("a comment is not closed");
    const bool has_sign = end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+');
    take(has_sign ? end - 1 : end);
    accept_closing("#}");
  }

  void read_tag() {
    const std::string_view opening = take_opening();
    const std::string_view closing = opening == "{{" ? "}}" : "%}";
    emit(Token::Kind::kSymbol, opening);
    // Braces are counted so that the "}}" which ends two nested dicts does not close the tag.
    int open_braces = 0;
    for (skip_spaces(); open_braces > 0 || !accept_closing(closing); skip_spaces()) {
      if (rest_.empty()) refuse(fmt::format("expected '{}' before the end", closing));
      if (rest_.front() == '{') ++open_braces;
      if (rest_.front() == '}') --open_braces;
      read_token();
    }
    emit(Token::Kind::kSymbol, closing);
  }

  std::string_view take_opening() {
    const std::string_view opening = take(2);
    if (!accept("-")) accept("+");
    return opening;
  }

  bool accept_closing(std::string_view closing) {
    const bool is_block = closing != "}}";
    if (accept(fmt::format("-{}", closing))) {
      skip_spaces();
      return true;
    }
    if (is_block && accept(fmt::format("+{}", closing))) return true;
    if (!accept(closing)) return false;
    if (is_block) accept("\n");
    return true;
  }

  void read_token() {
    if (rest_.front() == '"' || rest_.front() == '\'') return read_string();
    if (is_name_character(rest_.front())) return read_word();
    for (const std::string_view symbol : kSymbols) {
      if (accept(symbol)) return emit(Token::Kind::kSymbol, symbol);
    }
    refuse(fmt::format("unexpected {:?}", rest_.substr(0, first_character(rest_).length)));
  }

  void read_word() {
    const auto word = take(std::ranges::find_if_not(rest_, is_name_character) - rest_.begin());
    const bool is_number = is_digit(word.front());
    if (is_number && rest_.size() > 1 && rest_[0] == '.' && is_digit(rest_[1])) {
      refuse("floating-point numbers are not supported");
    }
    emit(is_number ? Token::Kind::kInteger : Token::Kind::kName, word);
  }

  void read_string() {
    Token token{.kind = Token::Kind::kString, .text = {}, .line = line_};
    const std::string_view quote = take(1);
    while (!accept(quote)) {
      if (rest_.size() < 2) fail_at(origin_, token.line, "a string is not closed");
      token.text += accept("\\") ? read_escape() : std::string(take(1));
    }
    tokens_.push_back(std::move(token));
  }

  std::string read_escape() {
    constexpr std::string_view kLetters = "abfnrtv\\'\"";
    constexpr std::string_view kMeanings = "\a\b\f\n\r\t\v\\'\"";
    const char letter = take(1).front();
    if (const std::size_t i = kLetters.find(letter); i != kNowhere) return {kMeanings[i]};
    if (letter == '\n') return {};
    if (letter == 'x') return read_code_point(2);
    if (letter == 'u') return read_code_point(4);
    if (letter == 'U') return read_code_point(8);
    if (letter == 'N' || is_digit(letter)) {
      refuse(fmt::format("the escape \\{} is not supported", letter));
    }
    return {'\\', letter};
  }

  std::string read_code_point(std::size_t digit_count) {
    const std::string_view digits = take(digit_count);
    std::uint32_t code_point = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code_point, 16).ptr;
    const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    if (end != digits.end() || code_point > 0x10FFFF || is_surrogate) {
      refuse(fmt::format("the escape {:?} is not a character", digits));
    }
    return to_utf8(code_point);
  }

  std::string_view take(std::size_t length) {
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(taken.size());
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    if (!taken.empty()) at_line_start_ = taken.back() == '\n';
    return taken;
  }

  bool accept(std::string_view wanted) {
    if (!rest_.starts_with(wanted)) return false;
    take(wanted.size());
    return true;
  }

  void skip_spaces() { take(rest_.size() - lstrip(rest_).size()); }

  void emit(Token::Kind kind, std::string_view text) {
    tokens_.push_back({.kind = kind, .text = std::string(text), .line = line_});
  }

  [[noreturn]] void refuse(std::string_view cause) const { fail_at(origin_, line_, cause); }

  std::string_view rest_;
  std::string_view origin_;
  int line_ = 1;
  bool at_line_start_ = true;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source, std::string_view origin) {
  if (std::ssize(source) > kLongestSource) {
    fail("{}: the template is longer than the limit of {}", origin, format_bytes(kLongestSource));
  }
  if (const std::size_t invalid = find_invalid_utf8(source); invalid != kNowhere) {
    fail("{}: the template is not valid UTF-8 at byte {}", origin, invalid);
  }
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  const std::string normalized = normalize_line_breaks(source);
  return Lexer(normalized, origin).tokens();
}

}  // namespace stillframe::jinja
