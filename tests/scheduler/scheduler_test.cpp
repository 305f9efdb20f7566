#include "scheduler/scheduler.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

using testing::ElementsAre;

/// A machine on which the encoder always has work, and each operation takes a nanosecond.
class SharedSteps : public testing::Test {
 protected:
  static constexpr double kTokenOps = 1e6;
  static constexpr Seconds kOpTime{1e-9};

  StepTimes step(bool has_live_reader) {
    const StepPlan plan = scheduler.plan({.is_encoding = true,
                                          .generating = has_live_reader ? 1 : 0,
                                          .has_live_reader = has_live_reader});
    // The worst case: one stage that is too long for any turn.
    StepTimes times{.encoder_ops = plan.encoder.block_ops};
    times.encoder = times.encoder_ops * kOpTime;
    for (const Chunk& chunk : plan.chunks) times.decoder += chunk.tokens * kTokenOps * kOpTime;
    scheduler.record(plan, times);
    for (const Chunk& chunk : plan.chunks) {
      scheduler.batcher().commit(chunk);
      if (chunk.yields_token) scheduler.batcher().extend(chunk.request);
    }
    return times;
  }

  Scheduler scheduler{{{.pages = 100000, .page_size = 16, .running = 8}, 512}, {kTokenOps, 0}};
};

TEST_F(SharedSteps, TheEncoderAndTheDecoderGetEqualTime) {
  scheduler.batcher().add({1000000, 1000000});
  for (int i = 0; i < 20; ++i) step(false);  // The scheduler learns the speeds.
  Seconds encoder{};
  Seconds decoder{};
  for (int i = 0; i < 500; ++i) {
    const StepTimes times = step(false);
    encoder += times.encoder;
    decoder += times.decoder;
  }
  EXPECT_NEAR(encoder / decoder, 1, 0.1);
}

TEST_F(SharedSteps, AStreamingAnswerWaitsOnlyAMomentForAHugeImageAndALongPrompt) {
  scheduler.batcher().add({1, 100000});
  scheduler.batcher().add({1000000, 1000000});
  for (int i = 0; i < 20; ++i) step(false);
  for (int i = 0; i < 100; ++i) {
    const StepTimes times = step(true);
    EXPECT_LT(times.encoder.count(), 0.061);
    EXPECT_NEAR(times.decoder.count(), 0.06, 0.002);
  }
}

TEST(Scheduler, PlansNothingWithoutWork) {
  Scheduler scheduler({{.pages = 1, .page_size = 16, .running = 1}, 16}, {1, 0});
  const ItemId video = scheduler.encoder_queue().add(100, 0);
  EXPECT_TRUE(scheduler.plan({}).empty());
  scheduler.encoder_queue().add_slice(video, 10, false);
  EXPECT_THAT(scheduler.plan({}).new_slices, ElementsAre(video));
}

TEST(EncoderQueue, ASliceThatReadsAPatchCacheRunsAlone) {
  EncoderQueue queue(100);
  const ItemId first = queue.add(1, 0);
  const ItemId second = queue.add(2, 0);
  for (const bool runs_alone : {false, true, false}) queue.add_slice(first, 10, runs_alone);
  for (const int patches : {90, 10}) queue.add_slice(second, patches, false);
  EXPECT_THAT(queue.take_batch(), ElementsAre(first));
  EXPECT_THAT(queue.take_batch(), ElementsAre(first));
  EXPECT_THAT(queue.take_batch(), ElementsAre(first, second));
  EXPECT_THAT(queue.take_batch(), ElementsAre(second));
}

TEST(Pace, ASlowdownCountsAtOnceAndASpeedUpByHalves) {
  Pace pace;
  const Seconds second(1);
  pace.record(100, second);
  EXPECT_NEAR(pace.ops_within(second), 100, 1e-6);
  pace.record(100, 3 * second);
  EXPECT_NEAR(pace.ops_within(3 * second), 100, 1e-6);
  pace.record(100, second);
  EXPECT_NEAR(pace.ops_within(2 * second), 100, 1e-6);
}

}  // namespace
}  // namespace stillframe
