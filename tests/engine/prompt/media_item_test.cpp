#include "engine/prompt/media_item.h"

#include <atomic>
#include <thread>

#include "base/error.h"
#include "base/indices.h"
#include "support/errors.h"

namespace stillframe {
namespace {

constexpr int kFrames = 20;

/// Each frame is one pixel that holds its number. Like a codec, it writes them all in one place.
class NumberedFrames final : public MediaSource {
 public:
  std::string name() const override { return "numbers"; }
  MediaInfo probe(TimeRange, std::optional<int>) const override {
    const std::vector<int> seconds = indices_below(kFrames);
    return {MediaKind::kVideo, {1, 1}, {seconds.begin(), seconds.end()}, kFrames};
  }
  Digest digest() const override { return {}; }

  DecodeOutcome decode(const MediaInfo&, std::span<const int> frames, const DecodeOptions&,
                       const FrameCallback& on_frame) const override {
    Image image = black_image({1, 1});
    for (const int frame : frames) {
      image.rgb[0] = frame;
      on_frame(image);
    }
    return {};
  }
};

/// Sees every frame as it is, after it has told `on_cut` the frame's number.
class WatchedFamily final : public Family {
 public:
  explicit WatchedFamily(std::function<void(int)> on_cut) : on_cut_(std::move(on_cut)) {}

  MediaLayout lay_out(const MediaInfo&, const MediaOptions&) const override {
    return {.slice = {{1, 1}, 1, 1},
            .slices = kFrames,
            .frames = indices_below(kFrames),
            .preprocess = [this](const Image& frame) {
              on_cut_(frame.rgb[0]);
              return std::vector{frame};
            }};
  }

  int context_length() const override { return kFrames; }
  PositionScheme position_scheme() const override { return PositionScheme::kSequential; }
  std::string_view placeholder(MediaKind) const override { return {}; }
  MediaExtent largest(MediaKind, const MediaOptions&, std::optional<Size>) const override {
    return {};
  }
  ModelCosts costs() const override { return {}; }
  Network load(const nn::Loader&) const override { return {}; }

 private:
  std::function<void(int)> on_cut_;
};

class DecodingOnThreads : public testing::TestWithParam<int> {
 protected:
  static void decode(std::function<void(int)> on_cut,
                     const std::function<void(int, Image)>& on_picture) {
    const WatchedFamily family(std::move(on_cut));
    MediaItem({std::make_shared<NumberedFrames>()}, family, {}).decode(GetParam(), on_picture);
  }
};

INSTANTIATE_TEST_SUITE_P(MediaItem, DecodingOnThreads, testing::Values(1, 2));

TEST_P(DecodingOnThreads, PassesEachFrameInOrder) {
  std::vector<int> numbers;
  decode([](int) { std::this_thread::yield(); },
         [&](int index, const Image& picture) {
           EXPECT_EQ(index, picture.rgb[0]);
           numbers.push_back(index);
         });
  EXPECT_EQ(numbers, indices_below(kFrames));
}

TEST_P(DecodingOnThreads, FailsIfAnyCutDoes) {
  for (const int bad : {0, kFrames / 2, kFrames - 1}) {
    const auto on_cut = [&](int frame) {
      if (frame == bad) fail("no cut");
    };
    EXPECT_THAT([&] { decode(on_cut, [](int, const Image&) {}); }, fails_with("no cut"));
  }
}

TEST_P(DecodingOnThreads, LeavesNoCutRunningWhenItIsCancelled) {
  std::atomic<int> finished = 0;
  const auto on_cut = [&](int) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    ++finished;
  };
  EXPECT_THAT([&] { decode(on_cut, [](int, const Image&) { fail("cancelled"); }); },
              fails_with("cancelled"));
  // A second thread has begun the next frame by the time that the first is passed on.
  EXPECT_EQ(finished, GetParam());
}

}  // namespace
}  // namespace stillframe
