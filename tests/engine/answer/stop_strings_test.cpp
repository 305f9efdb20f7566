#include "engine/answer/stop_strings.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace stillframe {
namespace {

rc::Gen<std::string> text_of_length(int least, int most) {
  return rc::gen::mapcat(rc::gen::inRange(least, most + 1), [](int length) {
    return rc::gen::container<std::string>(length, rc::gen::element('a', 'b', 'c'));
  });
}

RC_GTEST_PROP(StopStrings, HoweverATextIsCutItEndsAtItsFirstMatch, (bool shows_match)) {
  const std::string stop = *text_of_length(1, 4);
  const auto pieces = *rc::gen::container<std::vector<std::string>>(text_of_length(0, 3));
  StopStrings watcher({stop}, shows_match);
  std::string whole;
  std::string shown;
  for (const std::string& piece : pieces) {
    whole += piece;
    if (!watcher.match()) shown += watcher.push(piece);
  }
  const std::size_t at = whole.find(stop);
  RC_ASSERT(watcher.match().has_value() == (at != std::string::npos));
  RC_ASSERT(shown + watcher.flush() ==
            (watcher.match() ? whole.substr(0, at + (shows_match ? stop.size() : 0)) : whole));
}

TEST(StopStrings, HoldsBackOnlyWhatMayStartAMatch) {
  StopStrings watcher({"END", "Nope"}, false);
  EXPECT_EQ(watcher.push("the E"), "the ");
  EXPECT_EQ(watcher.push("No"), "E");
  EXPECT_EQ(watcher.push("w END", /*may_stop=*/false), "Now END");
  EXPECT_EQ(watcher.push("!Nope END"), "!");
  EXPECT_EQ(watcher.match(), "Nope");
}

}  // namespace
}  // namespace stillframe
