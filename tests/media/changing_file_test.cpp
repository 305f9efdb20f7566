// What is decoded is what was hashed, whatever happens to a local file meanwhile.

#include <gmock/gmock.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "base/numbers.h"
#include "media/image_file.h"
#include "media/media_source.h"
#include "media/pictures.h"
#include "media/source.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t kTooLargeToCopy = 17 * kMebibyte + 5;

class ChangingFile : public testing::Test {
 protected:
  /// Zeros follow `start`.
  fs::path large_file(std::string_view start = "start") const {
    fs::path path = folder.write("large", start);
    fs::resize_file(path, kTooLargeToCopy);
    return path;
  }

  static void overwrite(const fs::path& path, std::int64_t offset, std::string_view bytes) {
    std::fstream(path).seekp(offset) << bytes;
  }

  /// As if within one tick of the file system's clock.
  static void overwrite_unseen(const fs::path& path, std::int64_t offset, std::string_view bytes) {
    const fs::file_time_type time = fs::last_write_time(path);
    overwrite(path, offset, bytes);
    fs::last_write_time(path, time);
  }

  static std::string text_at(const ByteSource& source, std::int64_t offset, std::size_t count) {
    std::string text(count, '\0');
    text.resize(source.read(offset, std::as_writable_bytes(std::span(text))));
    return text;
  }

  static Digest digest_of(std::shared_ptr<const ByteSource> source) {
    return media_of_file(std::move(source))->digest();
  }

  const TempFolder folder;
  const Image old_picture = noise_image({40, 30}, 1);
  const std::string old_png = encode_png(old_picture);
  const std::string new_png = encode_png(noise_image({40, 30}, 2));
};

TEST_F(ChangingFile, ARewrittenPictureStaysTheOneThatWasHashed) {
  const auto source = open_source(folder.write("latest.png", old_png));
  EXPECT_EQ(digest_of(source), digest_of(source_of_bytes("upload", old_png)));
  folder.write("latest.png", new_png);
  EXPECT_EQ(decode_image(*source).rgb, old_picture.rgb);
}

TEST_F(ChangingFile, APictureThatIsBeingWrittenIsWaitedFor) {
  const fs::path path = folder.write("latest.png", "");
  const std::jthread camera([&] {
    for (std::size_t at = 0; at < old_png.size(); at += 1000) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      overwrite(path, at, old_png.substr(at, 1000));
    }
  });
  EXPECT_EQ(decode_image(*open_source(path)).rgb, old_picture.rgb);
}

TEST_F(ChangingFile, ALargeFileThatIsRewrittenFails) {
  const fs::path path = large_file(old_png);
  const auto source = open_source(path);
  digest_of(source);
  overwrite_unseen(path, 0, new_png);
  EXPECT_THAT([&] { decode_image(*source); }, fails_with("large: was rewritten while"));
}

TEST_F(ChangingFile, ALargeFileThatIsCutShortFails) {
  const fs::path path = large_file();
  const auto source = open_source(path);
  fs::resize_file(path, kMebibyte);
  EXPECT_THAT([&] { digest_of(source); }, fails_with("was rewritten"));
}

TEST_F(ChangingFile, PartsOfTwoVersionsAreNotJoined) {
  const fs::path path = large_file("old");
  fs::last_write_time(path, fs::last_write_time(path) - std::chrono::hours(1));
  const auto source = open_source(path);
  EXPECT_EQ(text_at(*source, 0, 3), "old");
  large_file("new");
  EXPECT_THAT([&] { text_at(*source, kMebibyte, 3); }, fails_with("was rewritten"));
}

TEST_F(ChangingFile, ALargeFileMayGrowOrBeReplacedByAnother) {
  const fs::path path = large_file();
  overwrite(path, kMebibyte - 3, "across");
  overwrite(path, kTooLargeToCopy - 3, "end");
  const auto source = open_source(path);
  const Digest digest = digest_of(source);

  overwrite(path, kTooLargeToCopy, "more");
  EXPECT_EQ(text_at(*source, kMebibyte - 3, 6), "across");
  EXPECT_EQ(text_at(*source, kTooLargeToCopy - 3, 10), "end");
  fs::rename(folder.write("next", "other"), path);
  EXPECT_EQ(digest_of(source), digest);
}

TEST_F(ChangingFile, OnlySoManyFilesAreHeldInMemory) {
  const fs::path path = folder.write("photo", "");
  fs::resize_file(path, 15 * kMebibyte);
  std::vector<std::shared_ptr<const ByteSource>> sources;
  for (int i = 0; i < 5; ++i) digest_of(sources.emplace_back(open_source(path)));
  overwrite(path, 0, "new");
  EXPECT_EQ(text_at(*sources[3], 0, 1), std::string(1, '\0'));
  EXPECT_THAT([&] { text_at(*sources[4], 0, 1); }, fails_with("was rewritten"));

  sources.clear();
  const auto later = open_source(path);
  overwrite(path, 0, "newer");
  EXPECT_EQ(text_at(*later, 0, 4), std::string("new\0", 4));
}

}  // namespace
}  // namespace stillframe
