#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe {

/// The thing that a question asks for.
struct Subject {
  std::string article;  ///< "a" or "an".
  std::string name;     ///< A few words in lower case: "red car".

  bool operator==(const Subject&) const = default;
};

/// The subject of an English question that asks only whether one thing is in the picture: "Is there
/// a red car?", "Do you see a red car?", "Is a red car visible?". Nothing for any other question,
/// such as one about what the thing does or where it is.
std::optional<Subject> subject_of(std::string_view question);

}  // namespace stillframe
