#include "engine/compute/step_loop.h"

#include <gmock/gmock.h>

#include "checkpoint/random_weights.h"
#include "engine/answer/sampler.h"
#include "models/llama/decoder.h"
#include "platform/cpu/cpu_platform.h"
#include "support/errors.h"

namespace stillframe {
namespace {

using testing::FloatNear;
using testing::Pointwise;

constexpr int kAnswerTokens = 5;
constexpr int kVocabulary = 50;

llama::DecoderConfig tiny_config() {
  using enum nn::Axis;
  return {.vocabulary = kVocabulary,
          .layers = 2,
          .width = 32,
          .mlp_width = 40,
          .heads = {4, 2, 8},
          .qkv_bias = true,
          .head_norms = true,
          .rope_theta = 100,
          .rope_axes = {kTime, kRow, kColumn, kTime},
          .deep_features = 1};
}

class StepLoopTest : public testing::Test {
 protected:
  /// A greedy answer to a prompt of tokens and embeddings, which appends its logits to `log`.
  Generation generation(int prompt_tokens, std::vector<float>& log) const {
    Placement prompt{{{MediaToken{0, 0}, {0, 0, 0}}, {MediaToken{0, 1}, {4, 0, 1}}}, 5};
    for (int i = 0; i < prompt_tokens; ++i) prompt.add_next((i * i + prompt_tokens) % kVocabulary);
    const auto embeddings = weights.get(std::to_string(prompt_tokens), {2, decoder->row_width()});
    const Rows rows(prompt, {embeddings.read_all()});
    return {rows, kAnswerTokens, [&log](std::span<const float> logits) {
              log.insert(log.end(), logits.begin(), logits.end());
              return likeliest(logits, 1).front();
            }};
  }

  std::vector<float> logits_alone(int prompt_tokens) const {
    std::vector<float> log;
    StepLoop loop(*decoder, *platform, 16, 256);
    loop.add(generation(prompt_tokens, log));
    while (!loop.idle()) loop.step();
    EXPECT_EQ(log.size(), kAnswerTokens * kVocabulary);
    return log;
  }

  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 2, .int8 = false});
  RandomWeights weights;
  nn::Loader loader{*platform, weights};
  std::unique_ptr<Decoder> decoder =
      load_decoder(tiny_config(), loader["model"], loader["lm_head"]);
};

TEST_F(StepLoopTest, SharingStepsAndPagesChangesNoAnswer) {
  const std::vector<int> lengths{40, 1, 14, 73, 26};
  for (const int pages : {5, 8, 64}) {
    for (const int step_tokens : {1, 7, 16, 500}) {
      StepLoop loop(*decoder, *platform, pages, step_tokens);
      std::map<int, std::vector<float>> logs;
      for (const int length : lengths) {
        loop.add(generation(length, logs[length]));
        loop.step();
      }
      while (!loop.idle()) loop.step();
      for (const int length : lengths) {
        EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)))
            << pages << " pages, steps of " << step_tokens;
      }
    }
  }
}

TEST_F(StepLoopTest, RequestsAdvanceTogether) {
  StepLoop loop(*decoder, *platform, 16, 256);
  std::vector<float> log;
  for (const int length : {3, 20, 9}) loop.add(generation(length, log));
  int steps = 0;
  for (; !loop.idle(); ++steps) loop.step();
  EXPECT_EQ(steps, kAnswerTokens);
}

TEST_F(StepLoopTest, AFailingRequestEndsAloneAndFreesItsPages) {
  StepLoop loop(*decoder, *platform, 4, 256);
  std::map<int, std::vector<float>> logs;
  Generation failing = generation(20, logs[20]);
  failing.choose = [](auto) -> TokenId { fail("the client left"); };
  std::future<void> failure = loop.add(std::move(failing));
  loop.add(generation(21, logs[21]));
  loop.add(generation(55, logs[55]));  // Needs every page.
  while (!loop.idle()) loop.step();

  EXPECT_THAT([shared = failure.share()] { shared.get(); }, fails_with("the client left"));
  for (const int length : {21, 55}) {
    EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)));
  }
}

}  // namespace
}  // namespace stillframe
