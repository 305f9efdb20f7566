#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// Finds the first stop string in a text that arrives in pieces. Text that could be the start of
/// one is held back, so that a stream never shows part of a stop string.
class StopStrings {
 public:
  StopStrings(std::vector<std::string> strings, bool shows_match)
      : strings_(std::move(strings)), shows_match_(shows_match) {}

  /// Returns the text that is now safe to show. Matches are ignored unless `may_stop`.
  std::string push(std::string_view text, bool may_stop = true);
  /// Returns what is still held back, once the text has ended.
  std::string flush();

  const std::optional<std::string>& match() const { return match_; }

 private:
  std::vector<std::string> strings_;
  bool shows_match_;
  std::string held_;
  std::optional<std::string> match_;
};

}  // namespace stillframe
