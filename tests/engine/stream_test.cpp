#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "base/cancellation.h"
#include "engine/stream_state.h"
#include "support/errors.h"

namespace stillframe {
namespace {

Stream stream_of(StreamState::Job job) {
  return Stream(std::make_unique<StreamState>(std::move(job)));
}

void say(const StepCallback& on_step, int index, std::string text) {
  on_step(index, {.token = {}, .text = std::move(text)}, {});
}

/// Stands for a request that would never end by itself.
[[noreturn]] void wait_for_stop(const std::stop_token& stop) {
  std::latch stopped(1);
  const std::stop_callback wake(stop, [&] { stopped.count_down(); });
  stopped.wait();
  throw Cancelled();
}

TEST(Stream, RunsWithoutAReaderAndKeepsItsTokensInOrder) {
  std::latch has_spoken(1);
  Stream stream = stream_of([&](auto&, auto&, const StepCallback& on_step) {
    say(on_step, 0, "a");
    say(on_step, 1, "b");
    has_spoken.count_down();
    return std::vector<Completion>{{.text = "a"}, {.text = "b"}};
  });
  has_spoken.wait();
  EXPECT_EQ(stream.next()->text, "a");
  EXPECT_EQ(stream.next()->index, 1);
  EXPECT_FALSE(stream.next());
  EXPECT_EQ(stream.result().at(1).text, "b");
}

TEST(Stream, GivesTheTokensBeforeAFailureAndThenThrows) {
  Stream stream = stream_of([](auto&, auto&, auto& on_step) -> std::vector<Completion> {
    say(on_step, 0, "a");
    throw Error("broken");
  });
  EXPECT_EQ(stream.next()->text, "a");
  EXPECT_THAT([&] { stream.next(); }, fails_with("broken"));
  EXPECT_THAT([&] { stream.result(); }, fails_with("broken"));
}

TEST(Stream, ReportsOnlyTheLatestProgressAndOnTheReadersThread) {
  std::latch has_reported(1);
  Stream stream = stream_of([&](auto&, const ProgressCallback& on_progress, auto&) {
    for (int done = 1; done <= 3; ++done) {
      on_progress({Progress::Stage::kEncode, std::string("a name too long to be inline"), done, 3});
    }
    has_reported.count_down();
    return std::vector<Completion>();
  });
  has_reported.wait();
  std::vector<std::pair<std::string, std::int64_t>> heard;
  stream.next([&, reader = std::this_thread::get_id()](const Progress& progress) {
    EXPECT_EQ(std::this_thread::get_id(), reader);
    heard.emplace_back(progress.subject, progress.done);
  });
  EXPECT_THAT(heard, testing::ElementsAre(testing::Pair("a name too long to be inline", 3)));
}

TEST(Stream, AnotherThreadCanCancelItWhileTheReaderWaits) {
  Stream stream =
      stream_of([](auto& stop, auto&, auto&) -> std::vector<Completion> { wait_for_stop(stop); });
  auto reading = std::async(std::launch::async, [&] { return stream.next(); });
  stream.cancel();
  EXPECT_FALSE(reading.get());
  EXPECT_THAT([&] { stream.result(); }, fails_with("cancelled"));
}

TEST(Stream, DroppingItCancelsTheRequestAndFreesWhatThatHolds) {
  const auto held = std::make_shared<int>();
  stream_of([held](auto& stop, auto&, auto&) -> std::vector<Completion> { wait_for_stop(stop); });
  EXPECT_EQ(held.use_count(), 1);
}

TEST(Stream, TheJobIsFreedBeforeItsResultIsGiven) {
  const auto held = std::make_shared<int>();
  Stream stream = stream_of([held](auto&, auto&, auto&) { return std::vector<Completion>(); });
  stream.result();
  EXPECT_EQ(held.use_count(), 1);
}

}  // namespace
}  // namespace stillframe
