#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace stillframe {

/// A character or an invalid sequence, as it stands in UTF-8 text.
struct Utf8Character {
  char32_t code_point;  ///< U+FFFD if invalid.
  std::size_t length;   ///< In bytes; at least 1.
  bool is_valid;
};

/// What `bytes` starts with. An invalid sequence is as long as it could still have become a
/// character, which is how Python and Rust count them.
Utf8Character first_character(std::string_view bytes);

std::string to_utf8(char32_t code_point);

/// The offset of the first invalid sequence, or npos.
std::size_t find_invalid_utf8(std::string_view bytes);

/// `bytes` with each invalid sequence replaced by U+FFFD.
std::string to_valid_utf8(std::string_view bytes);

/// `bytes` as text that is safe to show in a terminal or a log. A character that would move the
/// cursor, begin an escape sequence, break the line or reorder it is written as in JSON, `\u001b`,
/// unless it is among those `kept`. So compact JSON keeps its meaning.
std::string printable(std::string_view bytes, std::u32string_view kept = {});

/// Turns the bytes of generated tokens into valid text, holding back a character until it is whole.
class Utf8Stream {
 public:
  std::string push(std::string_view bytes);
  /// What is still held back, at the end of the stream.
  std::string flush();

 private:
  std::string pending_;
};

}  // namespace stillframe
