#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cmath>

#include "models/qwen/layouts.h"

namespace stillframe::qwen {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr int kTokenArea = 28 * 28;
constexpr FrameSampling kEveryFrame{.fps = INFINITY, .max_frames = 768};

Scaling up_to(double max_pixels) { return {1, max_pixels, Filter::kBicubic, 14, 2, 2}; }

MediaInfo video_of(std::vector<double> frame_times, double duration) {
  return {.kind = MediaKind::kVideo,
          .size = {1280, 720},
          .frame_times = std::move(frame_times),
          .duration = duration};
}

RC_GTEST_PROP(QwenLayout, AnyShapeKeepsWithinTheMostPixels, ()) {
  const int tokens = *rc::gen::inRange(1, 200);
  const int short_side = *rc::gen::inRange(15, 100);
  const Size size{short_side * *rc::gen::inRange(1, 201), short_side};
  const int actual = lay_out_image(size, up_to(tokens * kTokenArea)).grid().size();
  RC_ASSERT(actual >= 1 && actual <= tokens);
}

TEST(QwenLayout, AFrameIsGivenAgainForAsLongAsItShows) {
  const MediaLayout layout = lay_out_video_as_one_run(video_of({0, 1, 2}, 6), up_to(1e6),
                                                      {.fps = 1, .max_frames = 768}, 2);
  EXPECT_THAT(layout.frames, ElementsAre(0, 1, 2, 2, 2, 2));
  EXPECT_THAT(std::get<SliceRun>(layout.pieces.front()).times, ElementsAre(0, 4, 8));
}

TEST(QwenLayout, OneStrayTimestampDoesNotMultiplyTheFrames) {
  std::vector<double> times(120);
  for (int i = 0; i < 120; ++i) times[i] = i / 30.0;
  times[50] = times[49] + 0.001;
  EXPECT_EQ(lay_out_video_as_one_run(video_of(times, 4), up_to(1e6), kEveryFrame, 2).slices, 60);
}

TEST(QwenLayout, AShortLastFrameIsReached) {
  const MediaInfo video = video_of({0, 1 / 30.0, 119 / 30.0}, 4);
  EXPECT_EQ(lay_out_video_as_one_run(video, up_to(1e6), kEveryFrame, 2).frames.back(), 2);
}

TEST(QwenLayout, WarnsWhenALimitOnTheWholeClipLeavesNothingOfAFrame) {
  std::vector<double> times(64);
  for (int i = 0; i < 64; ++i) times[i] = i;
  const MediaLayout layout =
      lay_out_video_with_timestamps(video_of(times, 64), up_to(256 * kTokenArea), kEveryFrame);
  EXPECT_THAT(text_of(layout.warnings, canonical_spelling),
              ElementsAre(HasSubstr("for the whole clip")));
}

}  // namespace
}  // namespace stillframe::qwen
