// A vision encoder runs its layers on blocks of rows, whose size depends on the load. Its results
// must not.

#include <gmock/gmock.h>

#include <functional>
#include <random>

#include "base/indices.h"
#include "base/numbers.h"
#include "platform/cpu/cpu_platform.h"

namespace stillframe {
namespace {

/// Blocks of 16, 48 and 272 leave one row over.
constexpr int kRows = 817;
constexpr int kHeadSize = 8;
constexpr int kWidth = 2 * kHeadSize;

/// The parameter is whether the platform quantizes.
class RowBlocks : public testing::TestWithParam<bool> {
 protected:
  std::vector<float> draw(int count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random);
    return values;
  }

  Tensor tensor(int rows, int columns) { return platform->upload(draw(rows * columns), columns); }

  void expect_the_same_in_any_blocks(const std::function<Tensor(int first, int count)>& run) {
    const std::vector<float> whole = platform->download(run(0, kRows));
    for (const int size : {16, 48, 272}) {
      std::vector<Tensor> blocks;
      for (int first = 0; first < kRows; first += size) {
        blocks.push_back(run(first, std::min(size, kRows - first)));
      }
      EXPECT_TRUE(platform->download(platform->concat_rows(blocks)) == whole) << size;
    }
  }

  Tensor attend(const Tensor& queries, std::span<const KeyRange> visible) {
    const AttentionSequence sequence{pages, visible};
    return platform->paged_attention(queries, *store, {&sequence, 1}, 0.5F);
  }

  void write(const Tensor& keys, const Tensor& values) {
    platform->write_kv(*store, keys, values, indices_below(keys.rows()));
  }

  std::minstd_rand random;
  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 1, .int8 = GetParam()});
  std::vector<int> pages = indices_below(ceil_div(kRows, kPageSize));
  std::unique_ptr<KvStore> store =
      platform->make_kv_store({static_cast<int>(pages.size()), 2, kHeadSize, Precision::kCoarse});
};

INSTANTIATE_TEST_SUITE_P(Cpu, RowBlocks, testing::Bool());

TEST_P(RowBlocks, DoNotChangeALinearLayer) {
  const auto weights = platform->pack(matrix_of(draw(70 * 130), 130), Precision::kCoarse);
  const Tensor x = tensor(kRows, 130);
  const Tensor residual = tensor(kRows, 70);
  expect_the_same_in_any_blocks([&](int first, int count) {
    return platform->linear(
        x.slice_rows(first, count), *weights,
        {.activation = Activation::kGeluTanh, .residual = residual.slice_rows(first, count)});
  });
}

TEST_P(RowBlocks, DoNotChangeAttention) {
  write(tensor(kRows, kWidth), tensor(kRows, kWidth));
  const Tensor queries = tensor(kRows, kWidth);
  for (const int window : {kRows, 300, 60}) {
    SCOPED_TRACE(window);
    std::vector<KeyRange> visible;
    for (int row = 0; row < kRows; ++row) {
      const int first = row - row % window;
      visible.push_back({first, std::min(first + window, kRows) - 1});
    }
    expect_the_same_in_any_blocks([&](int first, int count) {
      return attend(queries.slice_rows(first, count), std::span(visible).subspan(first, count));
    });
  }
}

TEST_P(RowBlocks, SeeValuesThatWereWrittenSinceTheBlockBefore) {
  const Tensor keys = tensor(kRows, kWidth);
  const std::vector visible(16, KeyRange{0, kRows - 1});
  for (const float value : {1.0F, -2.0F}) {
    write(keys, platform->upload(std::vector(kRows * kWidth, value), kWidth));
    EXPECT_THAT(platform->download(attend(tensor(16, kWidth), visible)),
                testing::Each(testing::FloatNear(value, 1e-3F)));
  }
}

}  // namespace
}  // namespace stillframe
