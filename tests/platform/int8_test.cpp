#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "platform/cpu/cpu_platform.h"
#include "platform/cpu/int8/quantize.h"
#include "platform/cpu/memory.h"
#include "platform/reference/reference_platform.h"

namespace stillframe::cpu {
namespace {

/// One group in which every weight and every activation has the same level.
std::vector<float> uniform_product(const Int8Kernel& kernel, int weight, int level) {
  constexpr int kRows = 7;
  const int weight_bytes = kMaxGroupSize * kernel.panel_width;
  const std::vector<float> steps(kernel.panel_width, 1);
  const auto panel = allocate_aligned<std::uint8_t>(weight_bytes + steps.size() * sizeof(float));
  std::memset(panel.get(), weight + kWeightOffset, weight_bytes);
  std::memcpy(&panel[weight_bytes], steps.data(), steps.size() * sizeof(float));

  const std::vector levels(kRows * kMaxGroupSize, static_cast<std::int8_t>(level));
  const std::vector<GroupScale> scales(kRows, {1, -kWeightOffset * level * kMaxGroupSize});
  const auto sums = allocate_aligned<float>(kRows * kernel.panel_width);
  kernel.multiply({.rows = kRows,
                   .groups = 1,
                   .group_size = kMaxGroupSize,
                   .levels = levels.data(),
                   .scales = scales.data(),
                   .panel = panel.get(),
                   .sums = sums.get()});
  return {sums.get(), sums.get() + kRows * kernel.panel_width};
}

TEST(Int8, KernelsAreExactAtTheLargestLevels) {
  for (const InstructionSet& set : supported_instruction_sets()) {
    const Int8Kernel& kernel = *set.int8_kernel;
    for (const int weight : {-127, 127}) {
      for (const int level : {-kernel.max_level, kernel.max_level}) {
        for (const float sum : uniform_product(kernel, weight, level)) {
          ASSERT_EQ(sum, weight * level * kMaxGroupSize) << set.name;
        }
      }
    }
  }
}

std::vector<float> normal_values(int count, std::mt19937& random) {
  std::normal_distribution<float> normal;
  std::vector<float> values(count);
  std::ranges::generate(values, [&] { return normal(random); });
  return values;
}

std::vector<float> product(Platform& platform, const std::vector<float>& x,
                           const MatrixSource& weights) {
  return platform.download(platform.linear(platform.upload(x, weights.columns),
                                           *platform.pack(weights, Precision::kFine), {}));
}

// A channel that is large, but whose weights are small, would round away the others in its group.
TEST(Int8, AnOutlierChannelLeavesTheOthersTheirPrecision) {
  constexpr int kInputs = 64;
  constexpr int kOutputs = 256;
  std::mt19937 random(1);
  std::vector<float> x = normal_values(16 * kInputs, random);
  std::vector<float> weights = normal_values(kOutputs * kInputs, random);
  for (std::size_t i = 5; i < x.size(); i += kInputs) x[i] = 50;
  for (std::size_t i = 5; i < weights.size(); i += kInputs) weights[i] = 0;
  const MatrixSource source = matrix_of(weights, kInputs);

  const auto exact = product(*make_reference_platform(), x, source);
  const auto rounded = product(*make_cpu_platform({.threads = 1, .int8 = true}), x, source);
  double error = 0;
  double size = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    error += std::pow(rounded[i] - exact[i], 2);
    size += std::pow(exact[i], 2);
  }
  // Without the rotation, a step of 50 / 127 would give 0.11 at best.
  EXPECT_LT(std::sqrt(error / size), 0.07);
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
