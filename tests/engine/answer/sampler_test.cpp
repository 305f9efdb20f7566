#include "engine/answer/sampler.h"

#include <cmath>
#include <numeric>
#include <set>

#include "platform/cpu/cpu_platform.h"
#include "support/errors.h"

namespace stillframe {
namespace {

TEST(Sampler, DrawsTokensByTheirTemperedProbabilities) {
  // At a temperature of 2, odds of 1 : 9 become 1 : 3.
  const std::vector<float> logits{0, std::log(9.0F), -1000};
  Sampler sampler({.temperature = 2, .seed = 1});
  int counts[3] = {};
  for (int i = 0; i < 10'000; ++i) ++counts[sampler(logits)];
  EXPECT_NEAR(counts[0], 2500, 200);
  EXPECT_EQ(counts[2], 0);
}

TEST(Sampler, IsGreedyAtAndNearZero) {
  const std::vector<float> logits{1, 3, 2};
  EXPECT_EQ(Sampler({.temperature = 0})(logits), 1);
  EXPECT_EQ(Sampler({.temperature = 1e-300})(logits), 1);
}

TEST(Sampler, FiltersKeepJustTheLikeliest) {
  const auto drawn = [](SamplingOptions options) {
    const std::vector<float> logits{std::log(0.15F), std::log(0.5F), std::log(0.05F),
                                    std::log(0.3F)};
    options.temperature = 1;
    options.seed = 1;
    Sampler sampler(options);
    std::set<TokenId> tokens;
    for (int i = 0; i < 500; ++i) tokens.insert(sampler(logits));
    return tokens;
  };
  EXPECT_EQ(drawn({}), std::set({0, 1, 2, 3}));
  EXPECT_EQ(drawn({.top_k = 3}), std::set({0, 1, 3}));
  EXPECT_EQ(drawn({.top_p = 0.79}), std::set({1, 3}));
  EXPECT_EQ(drawn({.top_p = 0.81}), std::set({0, 1, 3}));
  EXPECT_EQ(drawn({.top_p = 1e-9}), std::set({1}));
  EXPECT_EQ(drawn({.top_p = 0.6, .top_k = 2}), std::set({1}));  // 0.5 of 0.8 is enough.
  EXPECT_EQ(drawn({.min_p = 0.5}), std::set({1, 3}));
}

TEST(Sampler, PenaltiesCountTheirOwnTokens) {
  const auto answer = [](const SamplingOptions& options, std::vector<float> logits) {
    Sampler sampler(options, std::vector{0});
    return std::vector{sampler(logits), sampler(logits), sampler(logits), sampler(logits)};
  };
  EXPECT_EQ(answer({.presence_penalty = 1}, {3, 2.5, 0}), std::vector({0, 1, 0, 0}));
  EXPECT_EQ(answer({.frequency_penalty = 1}, {3, 2.5, 0}), std::vector({0, 1, 0, 1}));
  EXPECT_EQ(answer({.repetition_penalty = 2}, {3, 2.5, 0}), std::vector({1, 0, 0, 0}));
  EXPECT_EQ(answer({.repetition_penalty = 2}, {-1, -1.5, -9}), std::vector({1, 0, 0, 0}));
  EXPECT_EQ(answer({.logit_bias = {{2, 4}}}, {3, 2.5, 0}), std::vector({2, 2, 2, 2}));
}

TEST(Sampler, ChoosesFromTheTopLogitsAsFromTheWholeRow) {
  const SamplingOptions cases[] = {
      {},
      {.presence_penalty = 2, .frequency_penalty = 0.5},
      {.repetition_penalty = 3, .logit_bias = {{7, -100}}},
      {.logit_bias = {{7, 9}}},
      {.repetition_penalty = 0.2},
      {.temperature = 1, .top_p = 0.9},
      {.temperature = 1, .top_k = 1},
      {.temperature = 0.7, .top_p = 0.8, .top_k = 20, .repetition_penalty = 1.05},
      {.temperature = 1, .top_k = 40, .min_p = 0.3},
      {.temperature = 1, .top_k = 5, .frequency_penalty = 2},
      {.temperature = 1e-3, .top_k = 9},
      {.temperature = 1e9, .top_k = 9},
  };
  const auto platform = make_cpu_platform({.threads = 1, .int8 = false});
  std::mt19937 random(1);
  for (SamplingOptions options : cases) {
    options.seed = 1;
    Sampler from_top(options);
    Sampler from_row(options);
    std::vector<float> row(300);
    StepLogits logits;
    for (int step = 0; step < 200; ++step) {
      // Coarse logits have ties, and a row that stays makes penalties use up its likeliest tokens.
      for (float& logit : std::span(row).first(step % 100 == 0 ? row.size() : 3)) {
        logit = std::round(std::normal_distribution<float>(0, 8)(random)) / 4;
      }
      const std::vector<TokenId> barred = likeliest(row, step % 3);
      // A mask allows nearly all tokens or only a few, and none of the padding after the 280th.
      TokenMask mask(280);
      for (TokenId token = 0; token < 280; ++token) {
        mask.set(token, (random() % 30 == 0) == (step % 4 == 1));
      }
      const TokenFilter filter{barred, step % 2 == 1 ? &mask : nullptr};
      logits.assign(*platform, platform->upload(row, 300),
                    from_top.candidates_needed(filter.allowed != nullptr));
      const TokenId token = from_row(row, filter);
      ASSERT_EQ(from_top(logits[0], filter), token) << step;
      ASSERT_TRUE(!filter.allowed || mask.allows(token)) << step;
    }
  }
}

TEST(Sampler, LeavesTheRowOnThePlatformUnlessItIsNeeded) {
  const auto platform = make_cpu_platform({.threads = 1, .int8 = false});
  const auto reads_the_row = [&](const SamplingOptions& options) {
    std::vector<float> row(100);
    std::iota(row.begin(), row.end(), 0);
    const Tensor tensor = platform->upload(row, 100);
    Sampler sampler(options);
    StepLogits logits;
    logits.assign(*platform, tensor, sampler.candidates_needed());
    row[0] = 1000;  // Only a later download can see this.
    platform->scatter(tensor, std::vector{0}, platform->upload(row, 100));
    return sampler(logits[0]) == 0;
  };
  EXPECT_FALSE(reads_the_row({}));
  EXPECT_FALSE(reads_the_row({.repetition_penalty = 1.1}));
  EXPECT_FALSE(reads_the_row({.temperature = 1, .top_p = 0.8, .top_k = 20}));
  EXPECT_TRUE(reads_the_row({.temperature = 1, .top_p = 0.8}));
}

TEST(StepLogits, GivesEachRowItsOwnAndRefusesOnlyADamagedOne) {
  const auto platform = make_cpu_platform({.threads = 1, .int8 = false});
  StepLogits logits;
  logits.assign(*platform, platform->upload(std::vector<float>{1, 3, 2, 0, NAN, 0, 7, 5, 6}, 3), 1);
  EXPECT_FLOAT_EQ(logits[0].log_sum_exp(),
                  std::log(std::exp(1.0F) + std::exp(2.0F) + std::exp(3.0F)));
  EXPECT_THROW(logits[1].log_sum_exp(), std::runtime_error);
  EXPECT_EQ(logits[0].of(2), 2);
  EXPECT_EQ(logits[2].of(1), 5);
  EXPECT_THAT(logits[2].likeliest(2),
              testing::ElementsAre(testing::FieldsAre(0, 7), testing::FieldsAre(2, 6)));
}

TEST(Sampler, RanksTiesByIdAndStopsAtTheVocabulary) {
  EXPECT_THAT(likeliest(std::vector<float>{1, 5, 1, 5}, 9), testing::ElementsAre(1, 3, 0, 2));
}

TEST(Sampler, TheSoftmaxTotalEqualsThatOfAPlainLoop) {
  std::mt19937 random(1);
  for (const int size : {1, 7, 513, 150'001}) {
    std::vector<float> logits(size);
    for (float& logit : logits) logit = std::normal_distribution<float>(0, 3)(random);
    logits.front() = 20;
    double sum = 0;
    for (const double logit : logits) sum += std::exp(logit);
    EXPECT_NEAR(log_sum_exp(logits), std::log(sum), 1e-5) << size;
  }
}

TEST(Sampler, RefusesLogitsThatAreNotNumbers) {
  for (const float bad : {NAN, INFINITY}) {
    EXPECT_THAT([&] { log_sum_exp(std::vector<float>{1, bad, 2}); },
                testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("not a number")));
  }
}

}  // namespace
}  // namespace stillframe
