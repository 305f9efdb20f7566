#include "text/marked_text.h"

#include <algorithm>

#include "base/error.h"
#include "text/search.h"

namespace stillframe {

MarkedText MarkedText::markup(std::string_view text) {
  MarkedText result;
  result.text_ = text;
  result.is_markup_.assign(text.size(), true);
  return result;
}

MarkedText MarkedText::plain(std::string_view text) {
  MarkedText result;
  result.text_ = text;
  result.is_markup_.assign(text.size(), false);
  return result;
}

bool MarkedText::is_markup(std::size_t offset, std::size_t length) const {
  expect(offset <= text_.size() && length <= text_.size() - offset, "a range inside the text");
  const auto first = is_markup_.begin() + offset;
  return std::find(first, first + length, false) == first + length;
}

std::size_t MarkedText::find_markup(std::string_view needle, std::size_t offset) const {
  std::size_t found = text_.find(needle, offset);
  while (found != std::string::npos && !is_markup(found, needle.size())) {
    found = text_.find(needle, found + 1);
  }
  return found;
}

std::size_t MarkedText::rfind_plain(std::string_view needle) const {
  // Markup is overwritten with 0xFF, which never occurs in UTF-8 and so cannot match.
  std::string plain = text_;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (is_markup_[i]) plain[i] = '\xFF';
  }
  return find_last(plain, needle);
}

std::vector<MarkedText> MarkedText::runs() const {
  std::vector<MarkedText> runs;
  for (auto start = is_markup_.begin(); start != is_markup_.end();) {
    const auto end = std::find(start, is_markup_.end(), !*start);
    runs.push_back(substr(start - is_markup_.begin(), end - start));
    start = end;
  }
  return runs;
}

MarkedText MarkedText::substr(std::size_t offset, std::size_t length) const {
  expect(offset <= text_.size(), "an offset inside the text");
  MarkedText result;
  result.text_ = text_.substr(offset, length);
  const auto first = is_markup_.begin() + offset;
  result.is_markup_.assign(first, first + result.text_.size());
  return result;
}

MarkedText& MarkedText::operator+=(const MarkedText& other) {
  // `insert` would be undefined behaviour for `text += text`.
  const std::size_t added = other.text_.size();
  text_ += other.text_;
  is_markup_.resize(text_.size());
  std::copy_n(other.is_markup_.begin(), added, is_markup_.end() - added);
  return *this;
}

}  // namespace stillframe
