#include "base/base64.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/errors.h"

namespace stillframe {
namespace {

TEST(Base64, ReadsEitherAlphabetWithOrWithoutPadding) {
  for (const char* text : {"+/+/QQ==", "-_-_QQ", " +/+/\r\nQQ=\n=\n"}) {
    EXPECT_EQ(decode_base64(text, "it"), "\xFB\xFF\xBF\x41") << text;
  }
}

TEST(Base64, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"b'QUJD'", R"("'" at byte 1)"},        {"QUJD%2B", R"("%" at byte 4)"},
      {R"(QUJD\nQUJD)", R"("\\" at byte 4)"}, {"QQ==QQ==", R"("=" at byte 2)"},
      {"QUJD\xC3\xA9", "at byte 4"},          {"QUJDQ", "cut off"}};
  for (const auto& [text, cause] : mistakes) {
    EXPECT_THAT([&] { decode_base64(text, "it"); }, fails_with("it: is not valid base64", cause));
  }
}

RC_GTEST_PROP(Base64, ALineBreakAnywhereChangesNothing, (const std::string& bytes)) {
  std::string text = encode_base64(bytes);
  text.insert(*rc::gen::inRange<std::size_t>(0, text.size() + 1), "\r\n");
  RC_ASSERT(decode_base64(text, "it") == bytes);
}

}  // namespace
}  // namespace stillframe
