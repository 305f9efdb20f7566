#include "models/smolvlm/layouts.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "models/smolvlm/number_words.h"

namespace stillframe::smolvlm {
namespace {

using testing::ElementsAre;

constexpr Scaling kScaling{
    .longest_edge = 64, .filter = Filter::kBilinear, .slice = {{16, 16}, 4, 2}};

RC_GTEST_PROP(Layout, AnImageIsCutIntoTheSlicesThatWerePromised, (bool split)) {
  const Size size{*rc::gen::inRange(1, 300), *rc::gen::inRange(1, 300)};
  Scaling scaling = kScaling;
  scaling.longest_edge = *rc::gen::inRange(1, 100);
  const MediaLayout layout = lay_out_image(size, scaling, split);
  const auto slices =
      layout.preprocess({size, std::vector<std::uint8_t>(3 * size.width * size.height)});
  RC_ASSERT(std::ssize(slices) == layout.slices);
  RC_ASSERT(split || slices.size() == 1U);
  for (const Image& slice : slices) RC_ASSERT((slice.size == Size{16, 16}));
}

TEST(Layout, FramesSpreadOverTimeWhenTheRateVaries) {
  // Thirty frames in the first second, and then two a second.
  MediaInfo video{.kind = MediaKind::kVideo, .size = {32, 18}, .duration = 4};
  for (int i = 0; i < 30; ++i) video.frame_times.push_back(i / 30.0);
  for (int i = 2; i < 8; ++i) video.frame_times.push_back(i / 2.0);

  std::vector<int> seconds;
  for (const int frame : lay_out_video(video, kScaling, {.fps = 1, .max_frames = 64}).frames) {
    seconds.push_back(static_cast<int>(video.frame_times[frame]));
  }
  EXPECT_THAT(seconds, ElementsAre(0, 1, 2, 3));
}

TEST(Layout, ShortFramesAreSeenBesideOneThatShowsForLong) {
  const MediaInfo slides{
      .kind = MediaKind::kVideo, .size = {32, 18}, .frame_times = {0, 5, 10}, .duration = 60};
  EXPECT_THAT(lay_out_video(slides, kScaling, {.fps = 1, .max_frames = 64}).frames,
              ElementsAre(0, 1, 2));
}

RC_GTEST_PROP(Layout, WithNoLimitEveryFrameIsSeenWhateverItsLength, ()) {
  MediaInfo video{.kind = MediaKind::kVideo, .size = {32, 18}};
  for (int frames = *rc::gen::inRange(1, 20); frames > 0; --frames) {
    video.frame_times.push_back(video.duration);
    video.duration += *rc::gen::inRange(1, 300) / 100.0;
  }
  const MediaLayout layout =
      lay_out_video(video, kScaling, {.fps = INFINITY, .max_frames = 1 << 30});
  RC_ASSERT(layout.slices == video.frame_count());
}

TEST(Layout, NoFrameIsShownTwice) {
  const MediaInfo video{
      .kind = MediaKind::kVideo, .size = {32, 18}, .frame_times = {0, 1, 2}, .duration = 3};
  const MediaLayout layout = lay_out_video(video, kScaling, {.fps = 1e300, .max_frames = 16});
  EXPECT_THAT(layout.frames, ElementsAre(0, 1, 2));
  EXPECT_TRUE(layout.warnings.empty());
}

TEST(NumberWords, ReadAsInBritishEnglish) {
  EXPECT_EQ(number_words(16), "sixteen");
  EXPECT_EQ(number_words(40), "forty");
  EXPECT_EQ(number_words(128), "one hundred and twenty-eight");
  EXPECT_EQ(number_words(1005), "one thousand and five");
  EXPECT_EQ(number_words(2300), "two thousand, three hundred");
}

}  // namespace
}  // namespace stillframe::smolvlm
