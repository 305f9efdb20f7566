#include "checkpoint/json.h"

#include <fmt/format.h>

#include "support/errors.h"

namespace stillframe {
namespace {

std::string nested(int levels) {
  return R"({"a":)" + std::string(levels - 1, '[') + std::string(levels - 1, ']') + '}';
}

std::string with_values(int count) {
  std::string text = R"({"a":[{})";
  for (int i = 3; i < count; ++i) text += ",0";
  return text + "]}";
}

TEST(Json, EveryKindHasTheSameLimits) {
  for (const auto parse : {parse_json, parse_json_object, parse_python_json_object}) {
    EXPECT_TRUE(parse(nested(kMaxJsonDepth), "it").contains("a"));
    EXPECT_THAT([&] { parse(nested(kMaxJsonDepth + 1), "it"); },
                fails_with("it: ", "limit of 64 levels"));
    EXPECT_THAT([&] { parse(with_values(kMaxJsonValues + 1), "it"); },
                fails_with("it: ", "limit of 524288 values"));
  }
  EXPECT_EQ(parse_json(with_values(kMaxJsonValues), "it")["a"].size(), kMaxJsonValues - 2U);
}

TEST(Json, BracketsInAStringAreText) {
  const std::string brackets(100, '[');
  EXPECT_EQ(parse_json(R"(["\")" + brackets + R"("])", "it")[0], '"' + brackets);
}

// Quadratic time would be many minutes.
TEST(Json, ReadsAFileOfManyObjects) {
  std::string text = "{";
  for (int i = 0; i < 200'000; ++i) text += fmt::format(R"("{}":{{}},)", i);
  EXPECT_EQ(parse_python_json_object(text + R"("last":NaN})", "it").size(), 200'001U);
}

TEST(Json, NamesTheUsualMistakes) {
  using namespace std::string_literals;
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"{video:{fps:1}}", "lacks its double quotes"},
      {"{fps: 1}", "lacks its double quotes"},
      {R"({"a": evs})", "lacks its double quotes"},
      {R"('{"a": 1}')", "cmd passes on"},
      {"{'a': 1}", "not single ones"},
      {"{“a”: 1}", "not curly ones"},
      {R"({\"a\": 1})", "has a backslash before it"},
      {R"({"a": [False]})", "true, false and null"},
      {R"({"a": None})", "true, false and null"},
      {R"({"a": NaN})", "no NaN or Infinity"},
      {"{\"a\": 1,\n}", "line 2, column 1: a comma must not follow the last item"},
      {"{ // note\n}", "no comments"},
      {"{}\r{}", "more follows the end"},
      {"{},", "more follows the end"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"{\0}\0"s, "UTF-16"},
      {R"({"a": 1e999})", "a number is too large"},
      // Here the parser's own words are the better ones.
      {"{\"a\": \"caf\xE9\"}", "ill-formed UTF-8"},
      {"{\"a\": \"one, two\nthree\"}", "(LF) must be escaped"},
      {R"({"a": "x, C:\Users"})", "forbidden character after backslash"},
      {R"({"a": "one, two)", "missing closing quote"},
  };
  for (const auto& [text, cause] : mistakes) {
    EXPECT_THAT([&] { parse_json(text, "it"); }, fails_with("it: is not valid JSON", cause))
        << text;
  }
}

}  // namespace
}  // namespace stillframe
