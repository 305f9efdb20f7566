#include "engine/answer/sampler.h"

#include <cmath>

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

TEST(Sampler, RanksTiesByIdAndStopsAtTheVocabulary) {
  EXPECT_THAT(likeliest(std::vector<float>{1, 5, 1, 5}, 9), testing::ElementsAre(1, 3, 0, 2));
}

TEST(Sampler, RefusesLogitsThatAreNotNumbers) {
  for (const float bad : {NAN, INFINITY}) {
    EXPECT_THAT([&] { log_sum_exp(std::vector<float>{1, bad, 2}); }, fails_with("not a number"));
  }
}

}  // namespace
}  // namespace stillframe
