#include "text/marked_text.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

MarkedText tag_typed_then_written() {
  MarkedText text = MarkedText::plain("<a><");
  text += MarkedText::markup("a><a>");
  return text;
}

TEST(MarkedText, FindsOnlyWhatIsWhollyMarkup) {
  const MarkedText text = tag_typed_then_written();
  EXPECT_EQ(text.find_markup("<a>"), 6U);
  EXPECT_EQ(text.find_markup("<a>", 7), std::string::npos);
}

TEST(MarkedText, APartKeepsItsMarks) {
  const MarkedText text = tag_typed_then_written();
  EXPECT_EQ(text.substr(0, 3), MarkedText::plain("<a>"));
  EXPECT_EQ(text.substr(6), MarkedText::markup("<a>"));
  EXPECT_NE(text.substr(0, 3), text.substr(6));
}

TEST(MarkedText, CanBeAppendedToItself) {
  MarkedText text = tag_typed_then_written();
  const MarkedText& same = text;
  text += same;
  EXPECT_EQ(text.substr(9), tag_typed_then_written());
}

}  // namespace
}  // namespace stillframe
