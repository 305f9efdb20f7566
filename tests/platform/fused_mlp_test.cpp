#include <gmock/gmock.h>

#include <random>

#include "platform/cpu/cpu_platform.h"
#include "platform/cpu/int8/fused_mlp.h"

namespace stillframe::cpu {
namespace {

class FusedMlpOn : public testing::TestWithParam<InstructionSet> {
 protected:
  static constexpr int kThreads = 2;
  static constexpr int kWidth = 70;

  std::vector<float> draw(int count) {
    std::vector<float> values(count);
    for (float& value : values) value = std::normal_distribution<float>()(random);
    return values;
  }

  Tensor tensor(int rows, int columns) { return platform->upload(draw(rows * columns), columns); }

  PackedLayer layer(int inputs, int outputs, Precision precision, bool has_bias) {
    matrices.push_back(platform->pack(matrix_of(draw(outputs * inputs), inputs), precision));
    return {matrices.back().get(), has_bias ? tensor(1, outputs) : Tensor()};
  }

  std::minstd_rand random;
  std::unique_ptr<Platform> platform =
      make_cpu_platform({.threads = kThreads, .int8 = true, .instructions = GetParam()});
  std::vector<std::unique_ptr<PackedMatrix>> matrices;
  Threads threads{kThreads};
};

INSTANTIATE_TEST_SUITE_P(Cpu, FusedMlpOn, testing::ValuesIn(supported_instruction_sets()),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(FusedMlpOn, GivesTheBitsOfTheSeparateLayers) {
  // The last block of rows is short, and so is the last strip for two of the hidden widths.
  const Tensor x = tensor(7 * Block::kMaxRows + 5, kWidth);
  for (const Precision precision : {Precision::kFine, Precision::kCoarse}) {
    for (const auto& [hidden, is_gated, has_bias] :
         {std::tuple{1152, false, true}, {1030, true, true}, {1217, true, false}}) {
      SCOPED_TRACE(hidden);
      const MlpLayers layers{
          .activated = layer(kWidth, hidden, precision, has_bias),
          .activation = is_gated ? Activation::kSilu : Activation::kGeluTanh,
          .gate = is_gated ? layer(kWidth, hidden, precision, has_bias) : PackedLayer(),
          .down = layer(hidden, kWidth, precision, has_bias)};
      ASSERT_TRUE(FusedMlp(layers, x.rows(), threads).is_worthwhile());
      const Tensor residual = has_bias ? tensor(x.rows(), kWidth) : Tensor();
      EXPECT_TRUE(platform->download(platform->mlp(x, layers, residual)) ==
                  platform->download(platform->Platform::mlp(x, layers, residual)));
    }
  }
}

TEST_P(FusedMlpOn, LeavesAnMlpWithAFloatLayerAlone) {
  const MlpLayers layers{.activated = layer(kWidth, 1152, Precision::kFine, false),
                         .activation = Activation::kSilu,
                         .gate = layer(kWidth, 1152, Precision::kExact, false),
                         .down = layer(1152, kWidth, Precision::kFine, false)};
  EXPECT_FALSE(FusedMlp(layers, 10'000, threads).is_worthwhile());
}

}  // namespace
}  // namespace stillframe::cpu
