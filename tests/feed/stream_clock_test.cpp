#include <gtest/gtest.h>

#include "feed/stream/clock.h"

namespace stillframe::feed {
namespace {

Stamp at(double seconds, bool may_jump = false) {
  return {.shown = seconds, .decoded = seconds, .duration = 0.5, .may_jump = may_jump};
}

/// Whether a stream is taken for live after ten seconds in which it advances at this pace.
bool is_live_at(double pace) {
  StreamClock clock({});
  for (int now = 0; now < 10; ++now) clock.time_of(at(pace * now), now);
  return clock.is_live();
}

TEST(StreamClock, CountsFromTheFirstFrameAndKeepsTheOrderOfDisplay) {
  StreamClock clock(false);
  EXPECT_EQ(clock.time_of({.shown = 101, .decoded = 100}, 0), 0);
  EXPECT_EQ(clock.time_of({.shown = 103, .decoded = 101}, 0), 2);
  EXPECT_EQ(clock.time_of({.shown = 102, .decoded = 102}, 0), 1);
}

TEST(StreamClock, ClosesAJumpButKeepsAHeldFrame) {
  StreamClock clock(false);
  clock.time_of(at(50), 0);
  EXPECT_EQ(clock.time_of(at(3), 0), 0.5);
  EXPECT_EQ(clock.time_of(at(63), 0), 60.5);
  EXPECT_EQ(clock.time_of(at(163, /*may_jump=*/true), 0), 61);
}

TEST(StreamClock, ACamerasTimeGoesOnWhileItIsAway) {
  StreamClock clock(true);
  clock.time_of(at(0), 7);
  clock.time_of(at(5), 12);
  clock.restart();
  EXPECT_EQ(clock.time_of(at(6), 42), 35);
  EXPECT_EQ(clock.time_of({}, 44), 37);
}

TEST(StreamClock, OnlyWhatKeepsToRealTimeIsLive) {
  EXPECT_TRUE(is_live_at(1));
  EXPECT_FALSE(is_live_at(3));
  EXPECT_FALSE(is_live_at(0.2));
}

TEST(StreamClock, ARecordingThatIsReadAtRealTimeIsNotLive) {
  StreamClock clock({});
  for (int now = 0; now < 10; ++now) {
    clock.time_of(at(now), now);
    clock.forget_pace();
  }
  EXPECT_FALSE(clock.is_live());
}

}  // namespace
}  // namespace stillframe::feed
