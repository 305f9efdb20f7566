#include "engine/answer/stop_strings.h"

#include <algorithm>
#include <utility>

namespace stillframe {

std::string StopStrings::push(std::string_view text, bool may_stop) {
  const std::size_t old_size = held_.size();
  held_ += text;
  for (std::size_t end = old_size + 1; may_stop && end <= held_.size(); ++end) {
    const std::string_view so_far(held_.data(), end);
    const auto found = std::ranges::find_if(
        strings_, [&](const std::string& string) { return so_far.ends_with(string); });
    if (found == strings_.end()) continue;
    match_ = *found;
    held_.resize(shows_match_ ? end : end - found->size());
    return flush();
  }

  const auto may_start_at = [&](std::size_t at) {
    const std::string_view tail = std::string_view(held_).substr(at);
    return std::ranges::any_of(strings_, [&](const std::string& string) {
      return string.size() > tail.size() && string.starts_with(tail);
    });
  };
  std::size_t safe = 0;
  while (safe < held_.size() && !may_start_at(safe)) ++safe;
  std::string shown = held_.substr(0, safe);
  held_.erase(0, safe);
  return shown;
}

std::string StopStrings::flush() { return std::exchange(held_, {}); }

}  // namespace stillframe
