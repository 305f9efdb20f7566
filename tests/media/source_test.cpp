#include "media/source.h"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <array>

#include "base/cancellation.h"
#include "media/pipe_media.h"
#include "media/probe.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

TEST(ByteSource, ReadsUpToItsEnd) {
  const TempFolder folder;
  const auto source = open_source(folder.write("a", "abcde"));
  std::array<char, 4> out{};
  EXPECT_EQ(source->size(), 5);
  EXPECT_EQ(source->read(3, std::as_writable_bytes(std::span(out))), 2U);
  EXPECT_STREQ(out.data(), "de");
}

TEST(ByteSource, SaysWhatIsWrongWithAPath) {
  const TempFolder folder;
  EXPECT_THAT([&] { open_source(folder.path() / "a.mp4"); }, fails_with("a.mp4: No such file"));
  EXPECT_THAT([&] { open_source(folder.path()); }, fails_with("is a folder"));
  EXPECT_THAT([&] { open_source(folder.write("b.mp4", "")); }, fails_with("b.mp4: is empty"));
}

TEST(ByteSource, AWaitForAPipeCanBeCancelled) {
  const TempFolder folder;
  const std::filesystem::path pipe = folder.path() / "camera";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(open_source(pipe, stop.get_token()), Cancelled);
  EXPECT_THROW(open_media(pipe, {}, stop.get_token()), Cancelled);
}

TEST(Probe, RefusesTextWhateverItsName) {
  const TempFolder folder;
  for (const char* text : {"x", "A few words.\n", "<html><body>Not found</body></html>",
                           "1,2\n3,4\n", "1\n00:00:01,000 --> 00:00:02,000\nA subtitle\n"}) {
    const auto source = open_source(folder.write("a.jpg", text));
    EXPECT_THAT([&] { probe(*source); }, fails_with("a.jpg: is not an image or a video")) << text;
  }
}

TEST(Probe, RefusesADrawing) {
  const TempFolder folder;
  const auto source = open_source(folder.write(
      "a.svg", R"(<?xml version="1.0"?><svg width="9" height="9"><rect width="5"/></svg>)"));
  EXPECT_THAT([&] { probe(*source); }, fails_with("a.svg: "));
}

}  // namespace
}  // namespace stillframe
