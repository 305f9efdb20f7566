#include "base/error.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

std::string in_brackets(std::string_view option) { return fmt::format("<{}>", option); }

TEST(Diagnostic, SpellsOptionsAndLeavesOtherTextAlone) {
  const Diagnostic diagnostic{
      .subject = "fps",
      .option = "fps",
      .cause = "is not fps",
      .remedies = {{"lower", "a"}, {"lower", "b", "to 1"}, {"lower", "c"}, {"wait"}}};
  EXPECT_EQ(diagnostic.text(in_brackets),
            "fps: <fps> is not fps; lower <a> or <b> to 1, or lower <c>, or wait");
  EXPECT_EQ(Error(diagnostic).what(), diagnostic.text());
}

TEST(Diagnostic, KeepsItsPartsWhenItIsWrapped) {
  Diagnostic diagnostic{.kind = ErrorKind::kTooLarge,
                        .subject = "frame 2",
                        .option = "fps",
                        .cause = "is high",
                        .remedies = {{"lower", "fps"}}};
  try {
    fail_in_part("messages[0]", Error(about("clip.mp4", diagnostic)));
  } catch (const Error& error) {
    diagnostic.subject = "clip.mp4: frame 2";
    diagnostic.part = "messages[0]";
    EXPECT_EQ(error.diagnostic(), diagnostic);
  }
}

TEST(Diagnostic, BlamesTheInnermostPart) {
  try {
    fail_in_part("outer", Error({.cause = "is wrong", .part = "inner"}));
  } catch (const Error& error) {
    EXPECT_EQ(error.diagnostic().part, "inner");
  }
}

}  // namespace
}  // namespace stillframe
