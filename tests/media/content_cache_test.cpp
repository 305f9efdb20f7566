// A second request about an unchanged local file reads nothing, and a changed one is never missed.

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>

#include "base/cancellation.h"
#include "base/numbers.h"
#include "media/media_source.h"
#include "media/source.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// Counts the bytes that are read through it.
class MeteredSource final : public ByteSource {
 public:
  MeteredSource(std::shared_ptr<const ByteSource> source, std::int64_t& bytes_read)
      : source_(std::move(source)), bytes_read_(bytes_read) {}

  std::string name() const override { return source_->name(); }
  std::int64_t size() const override { return source_->size(); }
  std::optional<ContentId> content_id() const override { return source_->content_id(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    const std::size_t count = source_->read(offset, out);
    bytes_read_ += count;
    return count;
  }

 private:
  std::shared_ptr<const ByteSource> source_;
  std::int64_t& bytes_read_;
};

/// The start of a file, mapped for writing. Its descriptor is closed, so only the mapping holds it.
std::shared_ptr<volatile char> map_for_writing(const fs::path& path) {
  const int file = open(path.c_str(), O_RDWR);
  void* const start = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  expect(start != MAP_FAILED, "a mapping");
  return {static_cast<char*>(start), [](char* address) { munmap(address, 1); }};
}

class ContentCache : public testing::Test {
 protected:
  static constexpr std::int64_t kFrameBytes = kMebibyte;
  static constexpr int kFrames = 17;  // This makes the file too large for a snapshot.

  void SetUp() override {
    struct statfs file_system{};
    ASSERT_EQ(statfs(folder.path().c_str(), &file_system), 0);
    const auto type = static_cast<std::uint32_t>(file_system.f_type);
    if (type != EXT4_SUPER_MAGIC && type != XFS_SUPER_MAGIC && type != BTRFS_SUPER_MAGIC) {
      GTEST_SKIP() << "files are not remembered on the file system of TMPDIR";
    }
  }

  /// Uncompressed grey video at one frame a second. Every sample of a frame is its number.
  static std::string clip_bytes() {
    std::string bytes = "YUV4MPEG2 W1024 H1024 F1:1 Cmono\n";
    for (char frame = 0; frame < kFrames; ++frame) {
      bytes += "FRAME\n" + std::string(kFrameBytes, frame);
    }
    return bytes;
  }

  std::shared_ptr<const MediaSource> request(const fs::path& path, const std::string& name = "clip",
                                             Animation animation = Animation::kAsVideo) {
    return media_of_file(
        std::make_shared<MeteredSource>(stoppable(open_source(path, name), {}), bytes_read),
        animation);
  }

  /// Changes a pixel of the last frame, and leaves the size and mtime as they were.
  void rewrite_pixel(char value) const {
    const fs::file_time_type time = fs::last_write_time(clip);
    std::fstream(clip).seekp(-1, std::ios::end) << value;
    fs::last_write_time(clip, time);
  }

  static int last_pixel(const MediaSource& media, TimeRange range = {}) {
    const MediaInfo info = media.probe(range);
    int pixel = -1;
    media.decode(info, std::vector{info.frame_count() - 1}, {},
                 [&](const Image& image) { pixel = image.rgb.back(); });
    return pixel;
  }

  const TempFolder folder;
  const fs::path clip = folder.write("clip.y4m", clip_bytes());
  std::int64_t bytes_read = 0;
};

TEST_F(ContentCache, TheSecondRequestReadsNothingEvenJustAfterTheFileWasWritten) {
  const Digest expected = media_of_file(source_of_bytes("upload", clip_bytes()))->digest();
  rewrite_pixel(kFrames - 1);
  EXPECT_EQ(request(clip)->digest(), expected);
  const MediaInfo first = request(clip)->probe({});
  EXPECT_GE(std::exchange(bytes_read, 0), 2 * kFrames * kFrameBytes);

  const auto second = request(clip);
  EXPECT_EQ(second->digest(), expected);
  EXPECT_EQ(second->probe({}).frame_times, first.frame_times);
  EXPECT_EQ(second->probe({.start = 2, .end = 5}).frame_count(), 3);
  EXPECT_EQ(bytes_read, 0);
  EXPECT_EQ(last_pixel(*second, {.start = 2, .end = 5}), 4);
}

TEST_F(ContentCache, AProbeHoldsOnlyForItsTrack) {
  request(clip)->probe({});
  EXPECT_THAT([&] { request(clip)->probe({}, 1); }, fails_with("has no video track 1"));
}

TEST_F(ContentCache, WarningsNameThePresentRequest) {
  using namespace std::string_literals;
  const std::string frame = ",\0\0\0\0\1\0\1\0\0\2\2\x44\1\0"s;
  const fs::path gif =
      folder.write("a.gif", "GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff"s + frame + frame + ";");
  fs::resize_file(gif, kFrames * kFrameBytes);
  const auto warnings_for = [&](const std::string& name) {
    return text_of(request(gif, name, Animation::kFirstPicture)->probe({}).warnings,
                   canonical_spelling);
  };
  const std::string rest = ": holds 2 pictures, of which only the first is used";
  EXPECT_THAT(warnings_for("private"), testing::ElementsAre("private" + rest));
  bytes_read = 0;
  EXPECT_THAT(warnings_for("other"), testing::ElementsAre("other" + rest));
  EXPECT_EQ(bytes_read, 0);
  EXPECT_EQ(request(gif)->probe({}).kind, MediaKind::kVideo);
}

TEST_F(ContentCache, ARewriteThatKeepsSizeAndMtimeIsNoticed) {
  const Digest before = request(clip)->digest();
  rewrite_pixel(99);
  EXPECT_NE(request(clip)->digest(), before);
  EXPECT_EQ(last_pixel(*request(clip)), 99);
}

TEST_F(ContentCache, WritesInQuickSuccessionAreToldApart) {
  std::optional<ContentId> previous;
  for (char value = 0; value < 20; ++value) {
    rewrite_pixel(value);
    const std::optional<ContentId> id = open_source(clip)->content_id();
    ASSERT_TRUE(id);
    EXPECT_NE(id, std::exchange(previous, id));
  }
}

TEST_F(ContentCache, ARewriteAfterTheDigestWasRecalledFailsTheDecode) {
  request(clip)->digest();
  const auto second = request(clip);
  bytes_read = 0;
  second->digest();
  ASSERT_EQ(bytes_read, 0);
  rewrite_pixel(99);
  EXPECT_THAT([&] { last_pixel(*second); }, fails_with("clip: was rewritten while"));
}

TEST_F(ContentCache, AFileMayGrowAfterItsDigestWasRecalled) {
  const Digest digest = request(clip)->digest();
  const auto second = request(clip);
  std::ofstream(clip, std::ios::app) << "FRAME\n" << std::string(kFrameBytes, 99);
  EXPECT_EQ(second->digest(), digest);
  EXPECT_EQ(last_pixel(*second), kFrames - 1);
  EXPECT_EQ(last_pixel(*request(clip)), 99);
}

TEST_F(ContentCache, StoresThroughAMappingAreNoticed) {
  const auto mapping = map_for_writing(clip);
  *mapping = 'a';
  const Digest before = request(clip)->digest();
  *mapping = 'b';  // The page is dirty already, so this changes no time.
  EXPECT_NE(request(clip)->digest(), before);
}

TEST_F(ContentCache, AFileThatIsOpenForWritingIsNotRemembered) {
  std::fstream writer(clip);
  EXPECT_FALSE(open_source(clip)->content_id());
  writer.close();
  EXPECT_TRUE(open_source(clip)->content_id());
}

TEST_F(ContentCache, TimesAreNotTrustedOnTmpfs) {
  const int file = memfd_create("clip", 0);
  const fs::path path = fmt::format("/proc/self/fd/{}", file);
  fs::resize_file(path, kFrames * kFrameBytes);
  const Digest before = request(path)->digest();
  {
    const auto mapping = map_for_writing(path);
    *mapping = static_cast<char>(*mapping + 1);  // On tmpfs a store after a load changes no time.
  }
  EXPECT_NE(request(path)->digest(), before);
  close(file);
}

TEST_F(ContentCache, ACancelledHashIsNotRemembered) {
  std::stop_source stop;
  stop.request_stop();
  EXPECT_THROW(media_of_file(stoppable(open_source(clip), stop.get_token()))->digest(), Cancelled);
  request(clip)->digest();
  EXPECT_EQ(bytes_read, fs::file_size(clip));
}

TEST(MediaDigest, IsComputedOnceForEachObject) {
  std::int64_t bytes_read = 0;
  const auto source = std::make_shared<MeteredSource>(source_of_bytes("a", "12345"), bytes_read);
  for (const auto& media : {media_of_file(source), media_of_frames("list", {{source}, {0}, 1})}) {
    const Digest first = media->digest();
    EXPECT_EQ(media->digest(), first);
    EXPECT_EQ(std::exchange(bytes_read, 0), 5);
  }
}

}  // namespace
}  // namespace stillframe
