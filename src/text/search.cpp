#include "text/search.h"

#include <cstring>
#include <string>

namespace stillframe {

std::size_t find_first(std::string_view text, std::string_view wanted) {
  if (wanted.empty()) return 0;
  if (wanted.size() > text.size()) return std::string_view::npos;
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found == nullptr ? std::string_view::npos : static_cast<const char*>(found) - text.data();
}

std::size_t find_last(std::string_view text, std::string_view wanted) {
  const std::size_t from_end = find_first(std::string(text.rbegin(), text.rend()),
                                          std::string(wanted.rbegin(), wanted.rend()));
  return from_end == std::string_view::npos ? from_end : text.size() - from_end - wanted.size();
}

}  // namespace stillframe
