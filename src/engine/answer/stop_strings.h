#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

/// Watches a growing text for the first of some strings. Text that may be the start of one is held
/// back, so that none of a match is ever shown by accident.
class StopStrings {
 public:
  StopStrings(std::vector<std::string> strings, bool shows_match)
      : strings_(std::move(strings)), shows_match_(shows_match) {}

  /// Returns the text that is now safe to show. Unless `may_stop`, a match is passed over.
  std::string push(std::string_view text, bool may_stop = true);
  /// What is still held back, at the end of the text.
  std::string flush();

  const std::optional<std::string>& match() const { return match_; }

 private:
  std::vector<std::string> strings_;
  bool shows_match_;
  std::string held_;
  std::optional<std::string> match_;
};

}  // namespace stillframe
