#include "engine/watch/event_tracker.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "engine/memory/watch_needs.h"
#include "engine/watch/event_frames.h"

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

/// The events of one probability a second.
std::vector<EventTracker::Event> events_of(const std::vector<double>& probabilities,
                                           double threshold = 0.5) {
  EventTracker tracker(threshold, /*pause=*/1);
  std::vector<EventTracker::Event> events;
  int open = 0;
  double time = 0;
  for (const double probability : probabilities) {
    const EventTracker::Step step = tracker.add(time++, probability);
    if (step == EventTracker::Step::kStarted) EXPECT_EQ(open++, 0);
    if (step != EventTracker::Step::kEnded) continue;
    EXPECT_EQ(open--, 1);
    events.push_back(tracker.event());
  }
  EXPECT_EQ(tracker.finish(time), open == 1);
  if (open == 1) events.push_back(tracker.event());
  return events;
}

TEST(EventTracker, AClearYesCountsAtOnceAndANarrowOneMustBeRepeated) {
  EXPECT_THAT(events_of({0, 0.9, 0, 0}), ElementsAre(FieldsAre(1, 2, 0.9)));
  EXPECT_THAT(events_of({0, 0.6, 0, 0.6, 0}), ElementsAre());
  EXPECT_THAT(events_of({0, 0.6, 0.7, 0, 0}), ElementsAre(FieldsAre(1, 3, 0.7)));
}

TEST(EventTracker, OneBadFrameOrANarrowNoDoesNotCutAnEvent) {
  EXPECT_THAT(events_of({0.9, 0, 0.8, 0.45, 0.45, 0.9}), ElementsAre(FieldsAre(0, 6, 0.9)));
  EXPECT_THAT(events_of({0.9, 0, 0, 0.8, 0}),
              ElementsAre(FieldsAre(0, 1, 0.9), FieldsAre(3, 4, 0.8)));
}

TEST(EventTracker, TheThresholdMovesAllOfItsLevels) {
  EXPECT_THAT(events_of({0.9, 0.9}, 0.95), ElementsAre());
  EXPECT_THAT(events_of({0.3, 0.08, 0, 0}, 0.1), ElementsAre(FieldsAre(0, 2, 0.3)));
}

RC_GTEST_PROP(EventTracker, EveryStartHasItsEndAndNoneOverlap,
              (const std::vector<std::uint8_t>& levels)) {
  std::vector<double> probabilities;
  probabilities.reserve(levels.size());
  for (const std::uint8_t level : levels) probabilities.push_back(level / 255.0);
  double last_end = -1;
  for (const auto& [start, end, probability] : events_of(probabilities)) {
    RC_ASSERT(last_end < start && start < end && probability >= 0.5);
    last_end = end;
  }
}

RC_GTEST_PROP(EventFrames, KeepsAFewThatSpanTheEventAndItsBest, ()) {
  const int count = *rc::gen::inRange(1, 500);
  const int best = *rc::gen::inRange(0, count);
  EventFrames frames;
  for (int i = 0; i < count; ++i) {
    frames.add({1.0 * i, std::make_shared<Image>(black_image({i + 1, 1}))}, i == best ? 1 : 0);
  }
  const std::vector<TimedPicture> spread = frames.spread();
  RC_ASSERT(std::ssize(spread) == std::min(count, kFramesToDescribe));
  RC_ASSERT(spread.front().time == 0 && spread.back().time >= 0.7 * (count - 1));
  RC_ASSERT(frames.best().size.width == best + 1);
}

}  // namespace
}  // namespace stillframe
