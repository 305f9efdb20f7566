#include "engine/compute/worker.h"

#include <gmock/gmock.h>

#include <future>

#include "engine/compute/jobs.h"
#include "engine/tiny_decoder.h"
#include "support/errors.h"

namespace stillframe {
namespace {

using testing::FloatNear;
using testing::Pointwise;

class WorkerTest : public testing::Test, public TinyDecoder {
 protected:
  /// Starts a job that appends `name` to `order` for each slice.
  void encode(Jobs& jobs, char name, int slices, int priority = 0) {
    const JobId job = jobs.start(Encoding{{{1, 1}, 1, 1}, slices, 0, priority});
    for (int i = 0; i < slices; ++i) {
      jobs.add_slice(job, {.frames = {black_image({1, 1})},
                           .on_encoded = [this, name](auto&, const auto&) { order += name; }});
    }
    jobs.close(job);
  }

  void expect_a_right_answer() {
    std::vector<float> answer;
    Jobs jobs(worker, mailbox);
    jobs.start(answer_to(prompt, answer));
    jobs.wait();
    EXPECT_THAT(answer, Pointwise(FloatNear(1e-4F), expected));
  }

  // These use the platform, so they come before the worker.
  std::vector<float> log;
  const std::vector<float> expected = logits_alone(40);
  const Sequence prompt = generation(40, log).sequence;

  std::string order;
  Mailbox mailbox{{}};
  Worker worker{network, config().costs(), *platform, limits(16, 16)};
};

TEST_F(WorkerTest, AnAnswerIsGivenInTheMiddleOfASliceThatCanThenBeCancelled) {
  encoder->is_held = true;
  std::stop_source stop;
  Mailbox cancellable(stop.get_token());
  Jobs video(worker, cancellable);
  encode(video, 'v', 1);
  encoder->has_begun.wait(false);

  expect_a_right_answer();
  stop.request_stop();
  EXPECT_THROW(video.wait(), Cancelled);
}

TEST_F(WorkerTest, UrgentAndShortItemsPassALongOne) {
  encoder->is_held = true;
  Jobs jobs(worker, mailbox);
  encode(jobs, 'a', 5);
  encoder->has_begun.wait(false);
  encode(jobs, 'b', 5);
  encode(jobs, 'c', 1);
  encode(jobs, 'd', 6, -1);
  jobs.start([&](Platform&) { encoder->is_held = false; });
  jobs.wait();
  EXPECT_EQ(order, "addddddcaaaabbbbb");
}

TEST_F(WorkerTest, AStallShowsUntilItEnds) {
  std::promise<void> release;
  const std::future<void> released = release.get_future();
  Generation stuck = answer_to(prompt, log);
  stuck.choose = [&](auto) -> std::optional<TokenId> {
    released.wait();
    return std::nullopt;
  };
  Jobs jobs(worker, mailbox);
  jobs.start(std::move(stuck));
  while (worker.stats().stalled_for < std::chrono::milliseconds(20)) std::this_thread::yield();
  release.set_value();
  jobs.wait();
  while (worker.stats().stalled_for.count() > 0) std::this_thread::yield();
  EXPECT_EQ(worker.stats().scheduler.running, 0);
}

TEST_F(WorkerTest, TheThreadOutlivesAnyException) {
  Generation too_long = answer_to(prompt, log);
  too_long.max_tokens = 1000;  // More than the KV cache holds, which the scheduler takes for a bug.
  Jobs refused(worker, mailbox);
  refused.start(std::move(too_long));
  EXPECT_ANY_THROW(refused.wait());

  Jobs failing(worker, mailbox);
  failing.start([](Platform&) { fail("the device is lost"); });
  EXPECT_THAT([&] { failing.wait(); }, fails_with("the device is lost"));
  expect_a_right_answer();
}

}  // namespace
}  // namespace stillframe
