#include "engine/answer/prompt_lookup.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

std::string draft_after(std::string_view text, int longest = 7) {
  const PromptLookup lookup(std::vector<TokenId>(text.begin(), text.end()), longest);
  return {lookup.draft().begin(), lookup.draft().end()};
}

TEST(PromptLookup, ALongerMatchGetsALongerDraft) {
  const std::string quoted = "abcdefghijklmnopqrstuvwxyz ";
  EXPECT_EQ(draft_after(quoted + "abc"), "");
  EXPECT_EQ(draft_after(quoted + "abcd"), "ef");
  EXPECT_EQ(draft_after(quoted + "abcdef"), "ghij");
  EXPECT_EQ(draft_after(quoted + "abcdefghijkl"), "mnopqrs");
  EXPECT_EQ(draft_after(quoted + "abcdefghijkl", 0), "");
}

TEST(PromptLookup, TakesTheLatestOfEqualMatches) {
  EXPECT_EQ(draft_after("abcd11 abcd22-abcd"), "22");
  EXPECT_EQ(draft_after("xabcd111 abcd222-xabcd"), "111");
}

TEST(PromptLookup, FollowsALoop) {
  EXPECT_EQ(draft_after("ababababababababab"), "abababa");
  EXPECT_EQ(draft_after(""), "");
}

}  // namespace
}  // namespace stillframe
