#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// Text that remembers who wrote each byte. Special tokens and media placeholders count only in
/// markup, which comes from the model's template; whatever a user types stays plain text.
class MarkedText {
 public:
  MarkedText() = default;
  static MarkedText markup(std::string_view text);
  static MarkedText plain(std::string_view text);

  const std::string& str() const { return text_; }
  bool empty() const { return text_.empty(); }

  /// Whether all of these bytes are markup.
  bool is_markup(std::size_t offset, std::size_t length) const;
  /// The first place from `offset` on where `needle` stands wholly in markup, or npos.
  std::size_t find_markup(std::string_view needle, std::size_t offset = 0) const;
  /// The last place where `needle` stands with no markup in it, or npos.
  std::size_t rfind_plain(std::string_view needle) const;

  /// The stretches that are all markup or all plain, in order.
  std::vector<MarkedText> runs() const;
  MarkedText substr(std::size_t offset, std::size_t length = std::string::npos) const;
  MarkedText& operator+=(const MarkedText& other);
  bool operator==(const MarkedText&) const = default;

 private:
  std::string text_;
  std::vector<bool> is_markup_;
};

}  // namespace stillframe
