#include "media/video.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "base/cancellation.h"
#include "base/error.h"
#include "media/source_cursor.h"
#include "support/errors.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

/// Uncompressed grey video at 10 frames a second. Every sample of a frame is its number.
class CountingClip final : public ByteSource {
 public:
  static constexpr Size kSize{128, 64};
  static constexpr int kFrames = 40;

  CountingClip()
      : bytes_(fmt::format("YUV4MPEG2 W{} H{} F10:1 Cmono\n", kSize.width, kSize.height)) {
    for (int frame = 0; frame < kFrames; ++frame) {
      bytes_ += "FRAME\n" + std::string(kSize.width * kSize.height, static_cast<char>(frame));
    }
  }

  void break_second_half() { is_broken_ = true; }
  std::int64_t last_read() const { return last_read_; }

  std::string name() const override { return "clip"; }
  std::int64_t size() const override { return std::ssize(bytes_); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    if (is_broken_ && offset > size() / 2) fail("clip: the disk is gone");
    last_read_ = offset;
    return bytes_.copy(reinterpret_cast<char*>(out.data()), out.size(), offset);
  }

 private:
  std::string bytes_;
  bool is_broken_ = false;
  mutable std::int64_t last_read_ = 0;
};

/// Cancels whoever reads it for the `fatal_read`th time, as a client's leaving does.
class CancelledSource final : public ByteSource {
 public:
  CancelledSource(std::string bytes, int fatal_read)
      : bytes_(source_of_bytes("clip", std::move(bytes))), reads_left_(fatal_read) {}

  bool was_cancelled() const { return reads_left_ <= 0; }

  std::string name() const override { return bytes_->name(); }
  std::int64_t size() const override { return bytes_->size(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    if (--reads_left_ <= 0) throw Cancelled();
    return bytes_->read(offset, out);
  }

 private:
  std::shared_ptr<const ByteSource> bytes_;
  mutable int reads_left_;
};

TEST(SourceCursor, ShowsALibraryAFailedReadAsTheEndAndKeepsItsCause) {
  const CancelledSource source("bytes", /*fatal_read=*/1);
  SourceCursor cursor(source);
  char byte = 0;
  EXPECT_EQ(cursor.read(&byte, 1), 0);
  EXPECT_THROW(cursor.rethrow_failure(), Cancelled);
}

TEST(Probe, CanBeCancelledAtAnyReadOfAContainersHeader) {
  using namespace std::string_literals;
  for (const std::string& start :
       {"\0\0\0\020ftypisom\0\0\0\0\0\0\0\010moov"s, "\x1A\x45\xDF\xA3\x87\x42\x82\x84webm"s,
        "FLV\1\1\0\0\0\011\0\0\0\0"s}) {
    for (int fatal_read = 1;; ++fatal_read) {
      const CancelledSource source(start + std::string(256, '\0'), fatal_read);
      EXPECT_ANY_THROW(probe(source));
      if (!source.was_cancelled()) break;  // It was read to its end, and has no video.
    }
  }
}

class Video : public testing::Test {
 protected:
  /// The numbers of the frames that arrive.
  std::vector<int> decode(const std::vector<int>& frames) {
    std::vector<int> numbers;
    outcome = decode_frames(clip, info, frames, {.threads = 2},
                            [&](const Image& image) { numbers.push_back(image.rgb.back()); });
    return numbers;
  }

  CountingClip clip;
  MediaInfo info = probe(clip);
  DecodeOutcome outcome;
};

TEST_F(Video, IsProbedFromASourceThatIsNoFile) {
  EXPECT_EQ(info.kind, MediaKind::kVideo);
  EXPECT_EQ(info.size, CountingClip::kSize);
  ASSERT_EQ(info.frame_count(), CountingClip::kFrames);
  EXPECT_DOUBLE_EQ(info.frame_times[7], 0.7);
  EXPECT_DOUBLE_EQ(info.frame_rate(), 10);
}

TEST_F(Video, PassesEachWantedFrameAsOftenAsItIsWanted) {
  EXPECT_THAT(decode({0, 17, 17, 39}), ElementsAre(0, 17, 17, 39));
  EXPECT_EQ(outcome.frames_decoded, 3);
  EXPECT_FALSE(outcome.corrected);
  EXPECT_THAT(decode({}), ElementsAre());
}

TEST_F(Video, ReadsOnlyAFewFramesAheadOfTheCallback) {
  std::vector<int> all(CountingClip::kFrames);
  std::iota(all.begin(), all.end(), 0);
  constexpr int kFrameBytes = CountingClip::kSize.width * CountingClip::kSize.height;
  decode_frames(clip, info, all, {.threads = 2}, [&](const Image& image) {
    EXPECT_LE(clip.last_read() / kFrameBytes, image.rgb.back() + 4);
  });
}

TEST_F(Video, StopsWhenTheCallbackThrows) {
  int calls = 0;
  const auto cancel = [&](const Image&) { fail("cancelled at call {}", ++calls); };
  EXPECT_THAT([&] { decode_frames(clip, info, std::vector{1, 2, 3}, {.threads = 2}, cancel); },
              fails_with("cancelled"));
  EXPECT_EQ(calls, 1);
}

TEST_F(Video, DoesNotTakeAFailedReadForTheEnd) {
  clip.break_second_half();
  EXPECT_THAT([&] { probe(clip); }, fails_with("the disk is gone"));
  EXPECT_THAT([&] { decode({39}); }, fails_with("the disk is gone"));
}

TEST_F(Video, TakesAnImpossibleRequestForABug) {
  EXPECT_THROW(decode({2, 1}), std::logic_error);
  EXPECT_THROW(decode({CountingClip::kFrames}), std::logic_error);
}

}  // namespace
}  // namespace stillframe
