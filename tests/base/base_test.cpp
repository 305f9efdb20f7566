#include <gmock/gmock.h>

#include "base/file.h"
#include "base/matrix_source.h"
#include "base/numbers.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

TEST(File, ReadsUpToItsEnd) {
  const TempFolder folder;
  const File file(folder.write("five", "12345"));
  std::string text(4, '.');
  EXPECT_EQ(file.read(3, std::as_writable_bytes(std::span(text))), 2U);
  EXPECT_EQ(text, "45..");
}

TEST(File, NamesWhatCannotBeOpened) {
  const TempFolder folder;
  EXPECT_THAT([&] { read_file(folder.path() / "absent"); }, fails_with("absent", "No such file"));
  EXPECT_THAT([&] { read_file(folder.path()); }, fails_with("is a folder"));
}

TEST(File, RefusesToReadAHugeFileAsText) {
  const TempFolder folder;
  const auto path = folder.write("config.json", "{}");
  std::filesystem::resize_file(path, 64 * kMebibyte + 1);
  EXPECT_THAT([&] { read_file(path); }, fails_with("config.json", "limit of 64.0 MiB"));
}

TEST(MatrixSource, StackedPartsReadAcrossTheirSeams) {
  const MatrixSource whole =
      stack({matrix_of({1, 2, 3, 4}, 2), matrix_of({5, 6}, 2), matrix_of({7, 8, 9, 10}, 2)});
  EXPECT_EQ(whole.rows, 5);
  std::vector<float> rows(6);
  whole.read(1, rows);
  EXPECT_THAT(rows, ElementsAre(3, 4, 5, 6, 7, 8));
  whole.read(4, std::span(rows).first(2));
  EXPECT_THAT(rows, ElementsAre(9, 10, 5, 6, 7, 8));
}

TEST(Numbers, BytesTakeTheLargestUnitThatFits) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(1536), "1.5 KiB");
  EXPECT_EQ(format_bytes(std::int64_t{3} << 30), "3.0 GiB");
}

}  // namespace
}  // namespace stillframe
