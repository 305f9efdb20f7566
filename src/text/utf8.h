#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace stillframe {

/// One decoded character of UTF-8 text, or one invalid sequence.
struct Utf8Character {
  char32_t code_point;  ///< U+FFFD if invalid.
  std::size_t length;   ///< In bytes; at least 1.
  bool is_valid;
};

/// Decodes the first character. An invalid sequence is the longest prefix that could have begun a
/// valid character (Unicode's "maximal subpart"), as in Python and Rust.
Utf8Character first_character(std::string_view bytes);

std::string to_utf8(char32_t code_point);

/// The offset of the first invalid sequence, or npos.
std::size_t find_invalid_utf8(std::string_view bytes);

/// `bytes` with each invalid sequence replaced by U+FFFD.
std::string to_valid_utf8(std::string_view bytes);

/// Makes `bytes` safe to show in a terminal or a log. Control characters, line separators and bidi
/// overrides are escaped as `\u001b`, except those in `kept`. That is JSON's escape, so compact
/// JSON keeps its meaning.
std::string printable(std::string_view bytes, std::u32string_view kept = {});

/// Incremental detokenization: turns the bytes of generated tokens into valid UTF-8, holding back a
/// character until all of its bytes have arrived.
class Utf8Stream {
 public:
  std::string push(std::string_view bytes);
  /// Ends the stream. An unfinished character becomes U+FFFD.
  std::string flush();

 private:
  std::string pending_;
};

}  // namespace stillframe
