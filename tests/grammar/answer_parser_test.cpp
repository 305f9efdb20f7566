#include "grammar/answer_parser.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;
using testing::IsEmpty;
using testing::Pair;
using Reasoning = AnswerSyntax::Reasoning;

/// The reasoning, the text, and each call's name and arguments.
using Parsed =
    std::tuple<std::string, std::string, std::vector<std::pair<std::string, std::string>>>;

Parsed parse_in_pieces(const AnswerSyntax& syntax, std::string_view text, std::size_t size) {
  AnswerParser parser(syntax);
  Parsed parsed;
  auto& [reasoning, answer, calls] = parsed;
  for (std::size_t at = 0; at < text.size(); at += size) {
    const AnswerParts parts = parser.push(text.substr(at, size), at + size >= text.size());
    reasoning += parts.reasoning;
    answer += parts.text;
    for (const ToolCallDelta& call : parts.tool_calls) {
      EXPECT_EQ(call.id.empty(), call.index < std::ssize(calls));
      if (!call.id.empty()) calls.emplace_back(call.name, "");
      calls.at(call.index).second += call.arguments;
    }
  }
  return parsed;
}

/// The result must be the same for pieces of every size.
Parsed parse(const AnswerSyntax& syntax, std::string_view text) {
  Parsed whole = parse_in_pieces(syntax, text, text.size());
  for (std::size_t size = 1; size < text.size(); ++size) {
    EXPECT_EQ(parse_in_pieces(syntax, text, size), whole) << size;
  }
  return whole;
}

TEST(AnswerParser, LeavesAPlainAnswerAsItIs) {
  const std::string text = " <think>a</think> <tool_call>\n";
  EXPECT_THAT(parse({.follows_colon = true}, text), FieldsAre("", text, IsEmpty()));
}

TEST(AnswerParser, TakesOffOnlyTheSpaceThatTheGrammarAdded) {
  EXPECT_THAT(parse({.follows_colon = true, .text = {.regex = " a"}}, "  a"),
              FieldsAre("", " a", IsEmpty()));
}

TEST(AnswerParser, SeparatesReasoning) {
  EXPECT_THAT(parse({Reasoning::kOpen}, "a </thin b\n</think>\n\nc </think>"),
              FieldsAre("a </thin b", "c </think>", IsEmpty()));
  EXPECT_THAT(parse({Reasoning::kOpen}, "cut short </th"),
              FieldsAre("cut short </th", "", IsEmpty()));
  EXPECT_THAT(parse({Reasoning::kOptional}, "<think>\na\n</think>b"),
              FieldsAre("a", "b", IsEmpty()));
  EXPECT_THAT(parse({Reasoning::kOptional}, "<thing> <think>"),
              FieldsAre("", "<thing> <think>", IsEmpty()));
}

TEST(AnswerParser, ReadsCallsInEachFormatWhateverTheirStringsHold) {
  const std::string tricky = R"({"a": "}\\", "b": "\"}</tool_call>{\"name\": \"x", "c": [{}]})";
  for (const ToolFormat& format : {kHermesTools, kNemotronTools}) {
    const std::string calls = format.write({{"", "first", tricky}, {"", "second", "{}"}});
    EXPECT_THAT(
        parse({.reasoning = Reasoning::kOpen, .tools = {{"first"}}, .tool_format = format},
              "hm</think>\n\nLet me <see.\n" + calls),
        FieldsAre("hm", "Let me <see.", ElementsAre(Pair("first", tricky), Pair("second", "{}"))));
  }
}

TEST(AnswerParser, FindsNoCallInsideAStructuredText) {
  const AnswerSyntax syntax{.text = {.json = "{}"}, .tools = {{"f"}}};
  const std::string call = kHermesTools.write({{"", "f", "{}"}});
  EXPECT_THAT(parse(syntax, "\"" + call), FieldsAre("", "\"" + call, IsEmpty()));
  EXPECT_THAT(parse(syntax, call), FieldsAre("", "", ElementsAre(Pair("f", "{}"))));
}

}  // namespace
}  // namespace stillframe
