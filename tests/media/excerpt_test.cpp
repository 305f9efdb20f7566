#include "media/excerpt.h"

#include <gmock/gmock.h>

#include "support/errors.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

MediaInfo slides(bool is_sampled = false) {
  return {.kind = MediaKind::kVideo,
          .size = {32, 18},
          .frame_times = {0, 10, 20, 30},
          .duration = 60,
          .is_sampled = is_sampled};
}

TEST(Excerpt, StartsWithTheFrameThatShowsThen) {
  const MediaInfo part = excerpt_of("a", slides(), {15, 30});
  EXPECT_THAT(part.frame_times, ElementsAre(0, 5));
  EXPECT_EQ(part.excerpt->first_frame, 1);
  EXPECT_EQ(part.duration, 15);
  EXPECT_EQ(part.time_of(1), 20);
  EXPECT_EQ(part.whole_duration(), 60);
}

TEST(Excerpt, MayLieWithinOneFrame) {
  const MediaInfo part = excerpt_of("a", slides(), {40, 40.0001});
  EXPECT_EQ(part.frame_count(), 1);
  EXPECT_EQ(part.excerpt->first_frame, 3);
}

TEST(Excerpt, ForgivesRoundedTimes) {
  const MediaInfo part = excerpt_of("a", slides(), {9.9995, 20.0005});
  EXPECT_THAT(part.frame_times, ElementsAre(0));
  EXPECT_EQ(part.excerpt->first_frame, 1);
}

TEST(Excerpt, EndsWithTheVideoAtTheLatest) {
  EXPECT_EQ(excerpt_of("a", slides(), {50, 1000}).duration, 10);
  EXPECT_FALSE(excerpt_of("a", slides(), {0, 1000}).excerpt);
  EXPECT_THAT([] { excerpt_of("a", slides(), {.start = 60}); },
              fails_with("a: the start, 60 s, is past the video's end at 60 s"));
}

TEST(Excerpt, OfFramesThatASenderPickedMovesNone) {
  const MediaInfo part = excerpt_of("a", slides(/*is_sampled=*/true), {15, 35});
  EXPECT_THAT(part.frame_times, ElementsAre(5, 15));
  EXPECT_EQ(part.time_of(0), 20);
  EXPECT_THAT([] { excerpt_of("a", slides(/*is_sampled=*/true), {11, 19}); },
              fails_with("a: has no frame from 11 s to 19 s"));
}

TEST(Excerpt, LeavesAnImageAsItIs) {
  EXPECT_FALSE(excerpt_of("a", {.size = {32, 18}}, {15, 30}).excerpt);
}

}  // namespace
}  // namespace stillframe
