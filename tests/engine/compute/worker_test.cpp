#include "engine/compute/worker.h"

#include <gmock/gmock.h>

#include <future>

#include "base/cancellation.h"
#include "nn/linear.h"
#include "engine/tiny_decoder.h"

namespace stillframe {
namespace {

using testing::FloatNear;
using testing::Pointwise;

/// Keeps the platform busy with one slice until it is let go.
class EndlessEncoder final : public VisionEncoder {
 public:
  explicit EndlessEncoder(const nn::Loader& loader)
      : platform_(loader.platform()), layer_(loader, {8, 8, false, Precision::kExact}) {}

  nn::KvLayout kv_layout() const override { return {1, 1, 8}; }
  int patch_width() const override { return 8; }
  Tensor project(const Tensor& patches, std::span<const int> /*by_token*/) const override {
    return patches;
  }
  Tensor encode(std::span<const SlicePatches> /*slices*/,
                const nn::KvCache& /*kv*/) const override {
    const Tensor x = platform_.upload(std::vector<float>(8), 8);
    has_begun = true;
    has_begun.notify_all();
    while (!may_end) layer_(x);
    return x;
  }

  mutable std::atomic<bool> has_begun = false;
  std::atomic<bool> may_end = false;

 private:
  Platform& platform_;
  nn::Linear layer_;
};

class WorkerTest : public testing::Test, public TinyDecoder {
 protected:
  /// Appends `name` to `order` for each slice.
  Encoding encoding(char name, int slices, int priority = 0) {
    return {.shape = {{1, 1}, 1, 1},
            .slices = Slices(slices),
            .activation_bytes = 0,
            .priority = priority,
            .before_slice = [this, name](int) { order += name; },
            .on_rows = [](auto) {}};
  }

  const std::vector<float> expected = logits_alone(40);
  std::vector<float> log;
  std::string order;
  EndlessEncoder* encoder = new EndlessEncoder(loader);
  Network network{std::unique_ptr<VisionEncoder>(encoder),
                  load_decoder(config(), loader["model"], loader["lm_head"])};
  Worker worker{network, config().costs(), *platform, limits(16, 16), 0};
};

TEST_F(WorkerTest, AnAnswerIsGivenInTheMiddleOfASliceThatCanThenBeCancelled) {
  std::stop_source stop;
  Jobs video(stop.get_token());
  worker.start(encoding('v', 1), video.link());
  encoder->has_begun.wait(false);

  Jobs text({});
  worker.start(generation(40, log), text.link());
  text.wait();
  EXPECT_THAT(log, Pointwise(FloatNear(1e-4F), expected));
  stop.request_stop();
  EXPECT_THROW(video.wait(), Cancelled);
}

TEST_F(WorkerTest, UrgentAndShortItemsPassALongOne) {
  Jobs jobs({});
  worker.start(encoding('a', 5), jobs.link());
  encoder->has_begun.wait(false);
  worker.start(encoding('b', 5), jobs.link());
  worker.start(encoding('c', 1), jobs.link());
  worker.start(encoding('d', 6, -1), jobs.link());
  encoder->may_end = true;
  jobs.wait();
  EXPECT_EQ(order, "addddddcaaaabbbbb");
}

TEST_F(WorkerTest, AStallShowsUntilItEnds) {
  std::promise<void> release;
  const std::future<void> released = release.get_future();
  Generation stuck = generation(3, log);
  stuck.choose = [&](auto) -> std::optional<TokenId> {
    released.wait();
    return std::nullopt;
  };
  Jobs jobs({});
  worker.start(std::move(stuck), jobs.link());
  while (worker.stats().stalled_for < std::chrono::milliseconds(20)) std::this_thread::yield();
  release.set_value();
  jobs.wait();
  while (worker.stats().stalled_for.count() > 0) std::this_thread::yield();
  EXPECT_EQ(worker.stats().scheduler.running, 0);
}

}  // namespace
}  // namespace stillframe
