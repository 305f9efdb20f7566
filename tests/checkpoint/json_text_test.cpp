#include "checkpoint/json_text.h"

#include <gtest/gtest.h>

namespace stillframe {
namespace {

TEST(JsonText, FindsValuesAsTheyWereWritten) {
  const JsonText text(
      R"( {"a": 1, "trap": "\"a\": [2, }", "\u0061": {"z": [ ], "b": [1, {"c": ":"} ]}} )");
  EXPECT_EQ(text["a"].str(), R"({"z": [ ], "b": [1, {"c": ":"} ]})");
  EXPECT_TRUE(text["a"]["z"].items().empty());
  ASSERT_EQ(text["a"]["b"].items().size(), 2);
  EXPECT_EQ(text["a"]["b"].items()[1]["c"].str(), R"(":")");
  EXPECT_EQ(text["missing"]["a"].str(), "");
  EXPECT_EQ(text["trap"]["a"].str(), "");
}

}  // namespace
}  // namespace stillframe
