#include "text/utf8.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

namespace stillframe {
namespace {

TEST(Utf8, EveryCharacterSurvivesARoundTrip) {
  for (char32_t code_point = 0; code_point <= 0x10FFFF; ++code_point) {
    const std::string bytes = to_utf8(code_point);
    const Utf8Character character = first_character(bytes);
    const bool is_surrogate = code_point >= 0xD800 && code_point <= 0xDFFF;
    ASSERT_EQ(character.is_valid, !is_surrogate);
    if (is_surrogate) continue;
    ASSERT_EQ(character.code_point, code_point);
    ASSERT_EQ(character.length, bytes.size());
  }
}

TEST(Utf8, FindsTheFirstInvalidSequence) {
  EXPECT_EQ(find_invalid_utf8("é€🎬"), std::string::npos);
  EXPECT_EQ(find_invalid_utf8("é\xC0\xAF"), 2U) << "overlong";
  EXPECT_EQ(find_invalid_utf8("\xF4\x90\x80\x80"), 0U) << "above U+10FFFF";
  EXPECT_EQ(find_invalid_utf8("ok\xE2\x82"), 2U) << "cut off";
}

TEST(Printable, EscapesWhatWouldSteerATerminalAndKeepsOtherText) {
  for (const char32_t control : {0x0, 0xD, 0x1B, 0x7F, 0x85, 0x9B, 0x2028, 0x202E, 0x2066}) {
    EXPECT_EQ(printable("a" + to_utf8(control)), fmt::format("a\\u{:04x}", std::uint32_t{control}));
  }
  const std::string ordinary = "é שלום" + to_utf8(0x200F) + "👩" + to_utf8(0x200D) + "🚀";
  EXPECT_EQ(printable(ordinary), ordinary);
  EXPECT_EQ(printable("a\n\tb", U"\n"), "a\n\\u0009b");
  EXPECT_EQ(printable("\x9B"), "\uFFFD");
}

TEST(Utf8Stream, HoldsBackACharacterUntilItIsWhole) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("a\xF0\x9F"), "a");
  EXPECT_EQ(stream.push("\x8E"), "");
  EXPECT_EQ(stream.push("\xAC!"), "🎬!");
  EXPECT_EQ(stream.flush(), "");
}

TEST(Utf8Stream, DoesNotHoldBackWhatCanNeverBeACharacter) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("\xFF"), "\uFFFD");
  EXPECT_EQ(stream.push("\xED\xA0"), "\uFFFD\uFFFD");
}

TEST(Utf8Stream, FlushReplacesAnUnfinishedCharacterOnce) {
  Utf8Stream stream;
  EXPECT_EQ(stream.push("\xE2\x82"), "");
  EXPECT_EQ(stream.flush(), "\uFFFD");
  EXPECT_EQ(stream.flush(), "");
}

RC_GTEST_PROP(Utf8Stream, WhereTheBytesAreCutMakesNoDifference, ()) {
  const auto byte =
      rc::gen::elementOf(std::string("a\x80\x9F\xA0\xBF\xC2\xE0\xE2\xED\xF0\xF4\xFF"));
  const auto chunks = *rc::gen::container<std::vector<std::string>>(
      rc::gen::resize(4, rc::gen::container<std::string>(byte)));
  Utf8Stream stream;
  std::string bytes;
  std::string text;
  for (const std::string& chunk : chunks) {
    bytes += chunk;
    text += stream.push(chunk);
    RC_ASSERT(find_invalid_utf8(text) == std::string::npos);
  }
  RC_ASSERT(text + stream.flush() == to_valid_utf8(bytes));
}

}  // namespace
}  // namespace stillframe
