#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// A string in which each byte is marked as markup (written by the chat template or the model
/// family) or plain (written by a user). Special tokens and media placeholders are recognised only
/// in markup, so a user who types "<|im_end|>" gets ordinary text tokens.
class MarkedText {
 public:
  MarkedText() = default;
  static MarkedText markup(std::string_view text);
  static MarkedText plain(std::string_view text);

  const std::string& str() const { return text_; }
  bool empty() const { return text_.empty(); }

  /// Whether all of these bytes are markup.
  bool is_markup(std::size_t offset, std::size_t length) const;
  /// The first occurrence of `needle`, from `offset` on, that is entirely markup, or npos.
  std::size_t find_markup(std::string_view needle, std::size_t offset = 0) const;
  /// The last occurrence of `needle` that is entirely plain, or npos.
  std::size_t rfind_plain(std::string_view needle) const;

  /// Splits the text wherever it changes between markup and plain.
  std::vector<MarkedText> runs() const;
  MarkedText substr(std::size_t offset, std::size_t length = std::string::npos) const;
  MarkedText& operator+=(const MarkedText& other);
  bool operator==(const MarkedText&) const = default;

 private:
  std::string text_;
  std::vector<bool> is_markup_;
};

}  // namespace stillframe
