#include <gmock/gmock.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <random>

#include "base/indices.h"
#include "base/numbers.h"
#include "platform/cpu/cpu_platform.h"
#include "platform/cpu/int8/quantize.h"
#include "platform/cpu/memory.h"
#include "platform/reference/reference_platform.h"

namespace stillframe::cpu {
namespace {

/// A row whose rotation is `wanted`. The rotation is its own inverse, but for its signs.
std::vector<float> rotated_back(const std::vector<float>& wanted) {
  std::vector<float> row(wanted.size());
  for (int i = 0; i < std::ssize(row); ++i) {
    for (int j = 0; j < kRotationSize; ++j) {
      const float sign = std::popcount(static_cast<unsigned>(i & j)) % 2 ? -1 : 1;
      row[i] += rotation_factor(i) * sign * wanted[i - i % kRotationSize + j];
    }
  }
  return row;
}

/// The levels of a row whose rotation is `rotated`, then zeros up to the end of a block.
struct QuantizedRow {
  std::vector<std::int8_t> levels;
  std::vector<GroupScale> scales;

  QuantizedRow(std::vector<float> rotated, int group_size, QuantRange range) {
    const int given = static_cast<int>(rotated.size());
    const int depth = round_up(given, std::lcm(group_size, kRotationSize));
    rotated.resize(depth);
    levels.resize(depth);
    scales.resize(depth / group_size);
    std::vector<float> factors(depth);
    std::ranges::transform(indices_below(depth), factors.begin(), rotation_factor);
    const RowFormat format{depth, {depth / group_size, group_size}, range, factors.data()};
    quantize_row(rotated_back(rotated).data(), format, levels.data(), scales.data());
    levels.resize(given);
  }
};

/// The kernel's dot product of one group, from each place of a whole tile and of a part of one.
std::vector<float> dot_products(const Int8Kernel& kernel, const QuantizedRow& inputs,
                                const QuantizedRow& weights) {
  constexpr int kRows = 7;
  const int size = static_cast<int>(inputs.levels.size());
  const int width = kernel.panel_width;
  const auto panel = allocate_aligned<std::uint8_t>(width * (size + sizeof(float)));
  for (int i = 0; i < size * width; ++i) {
    panel[i] = weights.levels[i / (4 * width) * 4 + i % 4] + kernel.range.max;
  }
  std::fill_n(reinterpret_cast<float*>(&panel[size * width]), width, 1.0F);

  std::vector<std::int8_t> levels(kRows * size);
  for (int i = 0; i < kRows * size; ++i) levels[i] = inputs.levels[i % size];
  const std::vector<GroupScale> scales(kRows, {1, inputs.scales.front().correction});
  const auto sums = allocate_aligned<float>(kRows * width);
  kernel.multiply({.rows = kRows,
                   .groups = 1,
                   .group_size = size,
                   .levels = levels.data(),
                   .level_stride = size,
                   .scales = scales.data(),
                   .scale_stride = kRows,
                   .panel = panel.get(),
                   .prefetches_weights = false,
                   .sums = sums.get()});
  return {sums.get(), sums.get() + kRows * width};
}

// A sum is largest when both sides point the same way. Equal values all round in one direction,
// which lengthens them most; a few of them reach the largest level.
TEST(Int8, NoSumOverflowsOnTheWorstInputs) {
  for (const InstructionSet& set : supported_instruction_sets()) {
    const Int8Kernel& kernel = *set.int8_kernel;
    for (const int size : {32, 64, 96, 128, kernel.coarse_group_size}) {
      int largest = 0;
      for (int count = 1; count <= size; count += 1 + count / 130) {
        std::vector<float> values(size);
        std::fill_n(values.begin(), count, 1.0F);
        const QuantizedRow weights(values, size, kernel.range);
        for (const float factor : {1e-17F, -3.0F, 1e15F}) {
          std::fill_n(values.begin(), count, factor);
          const QuantizedRow inputs(values, size, kernel.range);
          const int exact = std::transform_reduce(inputs.levels.begin(), inputs.levels.end(),
                                                  weights.levels.begin(), 0);
          ASSERT_THAT(dot_products(kernel, inputs, weights), testing::Each(exact))
              << set.name << ", " << count << " of " << size;
          largest = std::max(largest, std::abs(exact));
        }
      }
      EXPECT_GT(largest, 0.95 * 2 * INT16_MAX)
          << set.name << ": the halves of " << size << " never came near their limit";
    }
  }
}

std::vector<float> normal_values(int count, std::mt19937& random) {
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

TEST(Int8, GroupsThatEndInsideABlockHaveTheirOwnSteps) {
  constexpr int kDepth = 18 * kRotationSize;  // More than is rotated at once.
  for (const int size : {kRotationSize / 2, 3 * kRotationSize / 2}) {
    std::mt19937 random(size);
    std::vector<float> rotated = normal_values(kDepth, random);
    const auto spread_at = [&](int i) { return i / size % 2 ? 100.0F : 1.0F; };
    for (int i = 0; i < kDepth; ++i) rotated[i] *= spread_at(i);

    const auto [levels, scales] = QuantizedRow(rotated, size, kNarrowRange);
    for (int i = 0; i < kDepth; ++i) {
      ASSERT_NEAR(levels[i] * scales[i / size].step, rotated[i], 0.04 * spread_at(i))
          << "input " << i << " in groups of " << size;
    }
  }
}

std::vector<float> product(Platform& platform, const std::vector<float>& x,
                           const MatrixSource& weights) {
  return platform.download(platform.linear(platform.upload(x, weights.columns),
                                           *platform.pack(weights, Precision::kFine), {}));
}

double relative_error(const std::vector<float>& actual, const std::vector<float>& exact) {
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(actual[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  return std::sqrt(error / size);
}

void scale_column(std::vector<float>& values, int width, int column, float factor) {
  for (std::size_t i = column; i < values.size(); i += width) values[i] *= factor;
}

TEST(Int8, AnOutlierChannelLeavesTheOthersTheirPrecision) {
  constexpr int kInputs = 64;
  for (const auto& [activation, weight] :
       {std::pair{1000.0F, 0.001F}, {1000.0F, 0.0F}, {0.001F, 1000.0F}, {1000.0F, 1.0F}}) {
    std::mt19937 random(1);
    std::vector<float> x = normal_values(16 * kInputs, random);
    std::vector<float> weights = normal_values(256 * kInputs, random);
    scale_column(x, kInputs, 5, activation);
    scale_column(weights, kInputs, 5, weight);
    const MatrixSource source = matrix_of(weights, kInputs);
    EXPECT_LT(relative_error(product(*make_cpu_platform({.threads = 1, .int8 = true}), x, source),
                             product(*make_reference_platform(), x, source)),
              0.02)
        << activation << " times " << weight;
  }
}

/// One head, as in a vision encoder. A ragged count of keys ends both a page and a group early.
struct Head {
  static constexpr int kSize = 64;
  static constexpr int kKeys = 300;

  std::vector<float> attend(Platform& platform) const {
    const auto store = platform.make_kv_store({ceil_div(kKeys, kPageSize), 1, kSize, precision});
    const std::vector<int> places = indices_below(kKeys);
    platform.write_kv(*store, platform.upload(keys, kSize), platform.upload(values, kSize), places);
    const std::vector<KeyRange> visible(queries.size() / kSize, {0, kKeys - 1});
    const AttentionSequence sequence{places, visible};
    return platform.download(
        platform.paged_attention(platform.upload(queries, kSize), *store, {&sequence, 1}, 0.125F));
  }

  Precision precision = Precision::kCoarse;
  std::mt19937 random{1};
  std::vector<float> queries = normal_values(20 * kSize, random);
  std::vector<float> keys = normal_values(kKeys * kSize, random);
  std::vector<float> values = normal_values(kKeys * kSize, random);
};

class Int8AttentionOn : public testing::TestWithParam<InstructionSet> {
 protected:
  static std::vector<float> attend(const Head& head) {
    return head.attend(
        *make_cpu_platform({.threads = 1, .int8 = true, .instructions = GetParam()}));
  }
};

INSTANTIATE_TEST_SUITE_P(Cpu, Int8AttentionOn, testing::ValuesIn(supported_instruction_sets()),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(Int8AttentionOn, BearsOutlierChannels) {
  Head head;
  scale_column(head.keys, Head::kSize, 3, 1000);
  scale_column(head.queries, Head::kSize, 3, 0.001F);
  scale_column(head.keys, Head::kSize, 9, 0.001F);
  scale_column(head.queries, Head::kSize, 9, 1000);
  for (std::size_t i = 20; i < head.keys.size(); i += Head::kSize) head.keys[i] += 100;
  scale_column(head.values, Head::kSize, 7, 1000);

  auto rounded = attend(head);
  auto exact = head.attend(*make_reference_platform());
  for (auto* result : {&rounded, &exact}) scale_column(*result, Head::kSize, 7, 0.001F);
  EXPECT_THAT(relative_error(rounded, exact),
              testing::AllOf(testing::Gt(0.005), testing::Lt(0.04)));
}

// Even weights on equal values point the same way, and so do keys that are their queries. The
// last scores are so sharp that each query finds its own key alone.
TEST_P(Int8AttentionOn, DoesNotOverflowOnTheWorstInputs) {
  Head even;
  std::ranges::fill(even.queries, 0.0F);
  std::ranges::fill(even.values, -2.0F);
  const auto aligned = [](float length) {
    Head head;
    for (float& key : head.keys) key = key < 0 ? -1 : 1;
    std::transform(head.keys.begin(), head.keys.begin() + std::ssize(head.queries),
                   head.queries.begin(), [&](float key) { return length * key; });
    return head;
  };
  for (const Head& head : {even, aligned(3), aligned(300)}) {
    EXPECT_LT(relative_error(attend(head), head.attend(*make_reference_platform())), 0.03);
  }
}

TEST_P(Int8AttentionOn, GivesANanForWhatFloat16CannotHold) {
  for (const Precision precision : {Precision::kCoarse, Precision::kFine}) {
    for (const auto& [part, number] : {std::pair{&Head::queries, NAN},
                                       {&Head::keys, NAN},
                                       {&Head::values, NAN},
                                       {&Head::keys, -7e4F},
                                       {&Head::values, 1e9F}}) {
      Head head{.precision = precision};
      (head.*part)[5] = number;
      EXPECT_TRUE(std::isnan(attend(head)[5])) << number;
    }
  }
}

TEST(Int8, ANanIsNotRoundedAway) {
  const auto platform = make_cpu_platform({.threads = 1, .int8 = true});
  std::vector<float> x(256, 1);
  const auto weights = platform->pack(matrix_of(x, 256), Precision::kCoarse);
  x[70] = NAN;
  const Tensor y = platform->linear(platform->upload(x, 256), *weights, {});
  EXPECT_TRUE(std::isnan(platform->download(y).front()));
}

TEST(Int8, ZerosGiveZeros) {
  const std::vector<float> zeros(128);
  const auto platform = make_cpu_platform({.threads = 1, .int8 = true});
  EXPECT_EQ(product(*platform, zeros, matrix_of(zeros, 128)), std::vector<float>{0});
}

}  // namespace
}  // namespace stillframe::cpu
