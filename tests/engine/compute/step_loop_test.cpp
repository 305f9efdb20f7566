#include <gmock/gmock.h>

#include "base/cancellation.h"
#include "support/errors.h"
#include "engine/tiny_decoder.h"

namespace stillframe {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class StepLoopTest : public testing::Test, public TinyDecoder {
 protected:
  StepLoop make_loop(int pages, int rows) const {
    return {*decoder, config().costs(), *platform, limits(pages, rows)};
  }
};

TEST_F(StepLoopTest, SharedStepsCachedPagesAndPreemptionChangeNoAnswer) {
  const std::vector<int> lengths{40, 1, 14, 73, 26, 41};
  for (const int pages : {6, 8, 64}) {
    for (const int rows : {1, 7, 16, 500}) {
      StepLoop loop = make_loop(pages, rows);
      std::map<int, std::vector<float>> logs;
      for (const int length : lengths) {
        loop.add(generation(length, logs[length]));
        loop.step();
      }
      while (!loop.idle()) loop.step();
      for (const int length : lengths) {
        EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)))
            << pages << " pages, steps of " << rows;
      }
      if (pages == 64) EXPECT_GT(loop.stats().prefix_rows_found, 0);
      if (pages == 6 && rows > 1) EXPECT_GT(loop.stats().preemptions, 0);
    }
  }
}

TEST_F(StepLoopTest, RequestsAdvanceTogether) {
  StepLoop loop = make_loop(16, 256);
  std::vector<float> log;
  for (const int length : {3, 20, 9}) loop.add(generation(length, log));
  int steps = 0;
  for (; !loop.idle(); ++steps) loop.step();
  EXPECT_EQ(steps, kAnswerTokens);
}

TEST_F(StepLoopTest, OneThatFailsOrIsCancelledEndsAloneAndFreesItsPages) {
  StepLoop loop = make_loop(6, 256);
  std::map<int, std::vector<float>> logs;
  Generation failing = generation(20, logs[20]);
  failing.choose = [](auto) -> TokenId { fail("no token"); };
  std::stop_source stop;
  loop.add(std::move(failing));
  loop.add(generation(5, logs[5]), {stop.get_token()});
  loop.add(generation(21, logs[21]));
  loop.add(generation(73, logs[73]));  // Needs every page.

  EXPECT_THAT([failure = loop.step().at(0).failure] { std::rethrow_exception(failure); },
              fails_with("no token"));
  stop.request_stop();
  EXPECT_THROW(std::rethrow_exception(loop.step().at(0).failure), Cancelled);
  while (!loop.idle()) loop.step();
  for (const int length : {21, 73}) {
    EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)));
  }
  EXPECT_EQ(loop.stats().pages_held, 0);
}

TEST(Pace, ChunksShrinkWithTheMachineAndTheContext) {
  Pace pace({.product_ops = 300, .attention_ops = 1, .floats = 0});
  const Pace::Seconds turn(1);
  EXPECT_EQ(pace.rows_within(turn, 0), Pace::kFewestRows);
  pace.record(128, 128 * pace.work(0), turn);
  EXPECT_NEAR(pace.rows_within(turn, 0), 128, 1);
  EXPECT_NEAR(pace.rows_within(turn, 100), 64, 1);
  pace.record(128, 128 * pace.work(0), 4 * turn);
  EXPECT_NEAR(pace.rows_within(turn, 0), 32, 1);
}

}  // namespace
}  // namespace stillframe
