#include "checkpoint/safetensors.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

template <class T>
std::string bytes_of(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::string entry(std::string_view name, std::string_view dtype, std::string_view shape,
                  std::int64_t begin, std::int64_t end) {
  return fmt::format(R"("{}":{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", name, dtype,
                     shape, begin, end);
}

std::string safetensors(const std::string& entries, const std::string& data) {
  const std::string header = '{' + entries + '}';
  return bytes_of<std::uint64_t>({header.size()}) + header + data;
}

std::string one_vector(std::string_view name, const std::vector<float>& values) {
  const std::string data = bytes_of(values);
  const std::string shape = fmt::format("[{}]", values.size());
  return safetensors(entry(name, "F32", shape, 0, std::ssize(data)), data);
}

std::int64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss * 1024;
}

class Safetensors : public testing::Test {
 protected:
  std::unique_ptr<Weights> open() const {
    return open_safetensors(*open_repository(folder.path()));
  }

  std::unique_ptr<Weights> open(std::string_view content) const {
    folder.write("model.safetensors", content);
    return open();
  }

  void write_index(std::string_view weight_map) const {
    folder.write("model.safetensors.index.json", fmt::format(R"({{"weight_map":{}}})", weight_map));
  }

  TempFolder folder;
};

RC_GTEST_FIXTURE_PROP(Safetensors, ReadsAnyRunOfRows, ()) {
  const int rows = *rc::gen::inRange(1, 40);
  const int columns = *rc::gen::inRange(1, 5000);
  const int first = *rc::gen::inRange(0, rows);
  const int count = *rc::gen::inRange(0, rows - first + 1);
  // bfloat16 bits that stay below infinity, with a period that no buffer's size shares.
  std::vector<std::uint16_t> stored(rows * columns);
  for (std::size_t i = 0; i < stored.size(); ++i) stored[i] = i % 30011;
  const std::string data = bytes_of(stored);
  const std::string shape = fmt::format("[{},{}]", rows, columns);
  const MatrixSource matrix =
      open(safetensors(entry("w", "BF16", shape, 0, std::ssize(data)), data))
          ->get("w", {rows, columns});

  std::vector<float> part(count * columns);
  matrix.read(first, part);

  const auto widens_to = [](std::uint32_t bits, float value) {
    return bits << 16 == std::bit_cast<std::uint32_t>(value);
  };
  RC_ASSERT(
      std::ranges::equal(std::span(stored).subspan(first * columns, part.size()), part, widens_to));
}

TEST_F(Safetensors, ReadsPastFourGibibytesWithoutHoldingTheFile) {
  constexpr int kSide = 1 << 16;
  constexpr std::int64_t kBytes = std::int64_t{2} * kSide * kSide;
  const std::string header = safetensors(entry("w", "F16", "[65536,65536]", 0, kBytes), "");
  const auto file = folder.write("model.safetensors", header);
  std::filesystem::resize_file(file, header.size() + kBytes - 2);  // A hole, which takes no disk.
  std::ofstream(file, std::ios::app) << bytes_of<std::uint16_t>({0x3c00});
  const std::int64_t before = peak_resident_bytes();

  const MatrixSource matrix = open()->get("w", {kSide, kSide});
  std::vector<float> row(kSide);
  for (int i = kSide - 1024; i < kSide; ++i) matrix.read(i, row);  // 128 MiB

  EXPECT_EQ(row.back(), 1.0F);
  EXPECT_LT(peak_resident_bytes() - before, 16 << 20);
}

TEST_F(Safetensors, ListsTensorsButNotMetadata) {
  const auto weights =
      open(safetensors(R"("__metadata__":{"format":"pt"},)" + entry("b", "I64", "[]", 0, 8) + ',' +
                           entry("a", "F32", "[0]", 8, 8),
                       std::string(8, '\0')));
  EXPECT_THAT(weights->names(), ElementsAre("a", "b"));
  EXPECT_TRUE(weights->contains("a"));
  EXPECT_FALSE(weights->contains("__metadata__"));
}

TEST_F(Safetensors, RefusesAMissingOrMisshapenTensor) {
  const auto weights = open(one_vector("bias", {1, 2}));
  EXPECT_THAT([&] { weights->get("norm", {2}); }, fails_with("has no tensor norm"));
  EXPECT_THAT([&] { weights->get("bias", {1, 2}); },
              fails_with("model.safetensors: tensor bias has shape [2]", "calls for [1, 2]"));
}

TEST_F(Safetensors, RefusesAQuantisedTensorByItsType) {
  const auto weights = open(safetensors(entry("w", "U8", "[2]", 0, 2), "ab"));
  EXPECT_THAT([&] { weights->get("w", {2, 2}); }, fails_with(R"(tensor w has type "U8")"));
}

TEST_F(Safetensors, RefusesAFileCutOffAtAnyByte) {
  const std::string whole = one_vector("bias", {1, 2});
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT([&] { open(whole.substr(0, length)); }, fails_with("model.safetensors: is cut off"))
        << length;
  }
}

TEST_F(Safetensors, NoticesAFileCutOffAfterOpening) {
  const MatrixSource bias = open(one_vector("bias", {1, 2}))->get("bias", {2});
  folder.write("model.safetensors", "");
  EXPECT_THAT([&] { bias.read_all(); }, fails_with("was cut off while in use"));
}

TEST_F(Safetensors, NoticesAFileOverwrittenAfterOpening) {
  // An old date, because two writes within a tick of the clock get the same.
  std::filesystem::last_write_time(folder.write("model.safetensors", one_vector("bias", {1, 2})),
                                   {});
  const MatrixSource bias = open()->get("bias", {2});
  folder.write("model.safetensors", one_vector("bias", {3, 4}));
  EXPECT_THAT([&] { bias.read_all(); }, fails_with("model.safetensors: changed while"));
}

TEST_F(Safetensors, GoesOnReadingAFileWhoseNameAnotherTakes) {
  const MatrixSource bias = open(one_vector("bias", {1, 2}))->get("bias", {2});
  std::filesystem::rename(folder.write("new", one_vector("bias", {3, 4})),
                          folder.path() / "model.safetensors");
  EXPECT_THAT(bias.read_all(), ElementsAre(1, 2));
}

TEST_F(Safetensors, RefusesFilesOfOtherKinds) {
  EXPECT_THAT([&] { open("version https://git-lfs.github.com/spec/v1\nsize 9\n"); },
              fails_with("model.safetensors: is a Git LFS pointer"));
  EXPECT_THAT([&] { open("<!DOCTYPE html>"); }, fails_with("is not a safetensors file"));
}

TEST_F(Safetensors, RefusesAHeaderThatMisdescribesTheData) {
  const std::string first = entry("a", "F32", "[1]", 0, 4) + ',';
  const std::vector<std::pair<std::string, std::string>> complaints = {
      {entry("a", "F32", "[1]", 0, 4), "should have only"},
      {entry("a", "F32", "[2]", 0, 12), "not [2] of F32"},
      {entry("a", "F32", "[4294967296,4294967296]", 0, 0), "has 0 bytes"},
      {entry("a", "F32", "[-3]", 0, 12), "no valid shape"},
      {entry("a", "F32", "[3]", 12, 0), "no valid data_offsets"},
      {R"("a":7)", "no valid dtype"},
      {first + entry("b", "F32", "[2]", 2, 10), "overlaps another"},
      {first + entry("b", "F32", "[1]", 8, 12), "follows a gap"}};
  for (const auto& [entries, complaint] : complaints) {
    EXPECT_THAT([&] { open(safetensors(entries, std::string(12, '\0'))); },
                fails_with("is damaged", complaint));
  }
}

TEST_F(Safetensors, TakesARepeatedTensorFromTheShardThatTheIndexNames) {
  folder.write("1.safetensors", one_vector("w", {1}));
  folder.write("2.safetensors", one_vector("w", {2}));
  write_index(R"({"w":"1.safetensors","other":"2.safetensors"})");
  EXPECT_THAT(open()->get("w", {1}).read_all(), ElementsAre(1));
  write_index(R"({"w":"2.safetensors","other":"1.safetensors"})");
  EXPECT_THAT(open()->get("w", {1}).read_all(), ElementsAre(2));
}

TEST_F(Safetensors, NamesAMissingShard) {
  folder.write("1.safetensors", one_vector("a", {1}));
  write_index(R"({"a":"1.safetensors","b":"2.safetensors"})");
  EXPECT_THAT([&] { open(); }, fails_with("has no 2.safetensors"));
}

TEST_F(Safetensors, RefusesAnIndexWithNoShardsOrOneOutsideTheModel) {
  write_index("{}");
  EXPECT_THAT([&] { open(); }, fails_with("weight_map is missing or empty"));
  write_index(R"({"a":"../1.safetensors"})");
  EXPECT_THAT([&] { open(); }, fails_with("must name files inside the model"));
}

TEST_F(Safetensors, ExplainsAModelWithNone) {
  EXPECT_THAT([&] { open(); }, fails_with("has no model.safetensors"));
  folder.write("pytorch_model.bin", "PK");
  EXPECT_THAT([&] { open(); }, fails_with("only as pytorch_model.bin"));
}

}  // namespace
}  // namespace stillframe
