#include <gmock/gmock.h>

#include "base/cancellation.h"
#include "engine/tiny_decoder.h"
#include "support/errors.h"

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::FloatNear;
using testing::Pointwise;

class StepLoopTest : public testing::Test, public TinyDecoder {
 protected:
  static constexpr int kVideoTokens = 96;
  static constexpr int kSliceTokens = 8;

  /// Returns the number of steps.
  static int run_dry(StepLoop& loop) {
    int steps = 0;
    while (loop.step()) ++steps;
    return steps;
  }

  static Sequence video_prompt(std::shared_ptr<MediaEmbeddings> video) {
    Placement prompt;
    for (int i = 0; i < kVideoTokens; ++i) prompt.add_next(MediaToken{0, i, i});
    prompt.add_next(7);
    return {prompt, {{Digest(), std::move(video)}}, Digest()};
  }

  /// Appends the slice's one feature to `features`.
  static SliceTask slice(std::uint8_t value, std::vector<float>& features) {
    return {.frames = {{{1, 1}, {value, 0, 0}}},
            .on_encoded = [&](Platform& device, const EncodedSlice& encoded) {
              features.push_back(device.download(encoded.embeddings).at(0));
            }};
  }
};

TEST_F(StepLoopTest, ADraftSavesStepsAndChangesNoBitOfTheLogits) {
  // The answer to the longer prompt passes 768 keys, where attention takes another span.
  for (const auto& [is_int8, length] : {std::pair(false, 10), {true, 10}, {true, 757}}) {
    const TinyDecoder model{.int8 = is_int8};
    const auto run = [&](const std::vector<TokenId>& guesses, std::vector<float>& log) {
      StepLoop loop = model.make_loop(64, 1024);
      Generation generation = model.generation(length, log);
      generation.draft = [&] {
        return std::span(guesses).subspan(std::min(log.size() / kVocabulary, guesses.size()));
      };
      loop.decoder().add(0, std::move(generation));
      return run_dry(loop);
    };
    std::vector<float> expected;
    EXPECT_EQ(run({}, expected), kAnswerTokens);
    std::vector<TokenId> answer(kAnswerTokens);
    for (int i = 0; i < kAnswerTokens; ++i) {
      answer[i] = likeliest(std::span(expected).subspan(i * kVocabulary, kVocabulary), 1).front();
    }

    std::vector<float> all_right;
    EXPECT_EQ(run(answer, all_right), 1 + ceil_div(kAnswerTokens - 1, kSpeculativeRows));
    EXPECT_EQ(all_right, expected);

    for (const int wrong : {1, 4, 5, 14}) answer[wrong] = (answer[wrong] + 1) % kVocabulary;
    std::vector<float> partly_wrong;
    EXPECT_EQ(run(answer, partly_wrong), 7);
    EXPECT_EQ(partly_wrong, expected);
  }
}

TEST_F(StepLoopTest, SharedStepsCachedPagesAndPreemptionChangeNoAnswer) {
  const std::vector<int> lengths{40, 1, 14, 73, 26, 41};
  for (const int pages : {6, 8, 64}) {
    for (const int tokens : {1, 7, 16, 500}) {
      StepLoop loop = make_loop(pages, tokens);
      std::map<int, std::vector<float>> logs;
      for (const int length : lengths) {
        loop.decoder().add(length, generation(length, logs[length]));
        loop.step();
      }
      run_dry(loop);
      for (const int length : lengths) {
        EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)))
            << pages << " pages, steps of " << tokens;
      }
      if (pages == 64) EXPECT_GT(loop.stats().prefix_tokens_found, 0);
      if (pages == 6 && tokens > 1) EXPECT_GT(loop.stats().preemptions, 0);
    }
  }
}

TEST_F(StepLoopTest, RequestsAdvanceTogether) {
  StepLoop loop = make_loop(16, 256);
  std::vector<float> log;
  for (const int length : {3, 20, 9}) loop.decoder().add(length, generation(length, log));
  EXPECT_EQ(run_dry(loop), kAnswerTokens);
}

TEST_F(StepLoopTest, OneThatFailsOrIsCancelledEndsAloneAndFreesItsPages) {
  StepLoop loop = make_loop(6, 256);
  std::map<int, std::vector<float>> logs;
  Generation failing = generation(20, logs[20]);
  failing.choose = [](auto) -> TokenId { fail("no token"); };
  loop.decoder().add(20, std::move(failing));
  for (const int length : {5, 21, 73}) {  // The last needs every page.
    loop.decoder().add(length, generation(length, logs[length]));
  }

  loop.step();
  EXPECT_THAT([failure = loop.take_endings().at(0).failure] { std::rethrow_exception(failure); },
              fails_with("no token"));
  loop.end(5, std::make_exception_ptr(Cancelled()));
  EXPECT_THROW(std::rethrow_exception(loop.take_endings().at(0).failure), Cancelled);
  run_dry(loop);
  for (const int length : {21, 73}) {
    EXPECT_THAT(logs[length], Pointwise(FloatNear(1e-4F), logits_alone(length)));
  }
  EXPECT_EQ(loop.stats().pages_held, 0);
}

TEST_F(StepLoopTest, APromptThatCannotBeEmbeddedNeverJoinsAStep) {
  StepLoop loop = make_loop(16, 256);
  std::vector<float> log;
  loop.decoder().add(0, generation(9, log));
  Placement bad;
  bad.add_next(kVocabulary);
  EXPECT_THAT([&] { loop.decoder().add(1, answer_to({bad, {}}, log)); },
              fails_with("token 50", "vocabulary"));
  run_dry(loop);
  EXPECT_THAT(log, Pointwise(FloatNear(1e-4F), logits_alone(9)));
}

TEST_F(StepLoopTest, AStreamedVideoIsPrefilledAsItArrivesAndFreedAsItIsUsed) {
  std::vector<float> expected;
  StepLoop reference = make_loop(16, 256);
  const auto whole = std::make_shared<MediaEmbeddings>();
  whole->add(0, embeddings(0, 0, kVideoTokens));
  reference.decoder().add(0, answer_to(video_prompt(whole), expected));
  run_dry(reference);

  std::vector<float> log;
  StepLoop loop = make_loop(16, 2 * kSliceTokens);
  const auto video = std::make_shared<MediaEmbeddings>(kVideoTokens);
  loop.decoder().add(0, answer_to(video_prompt(video), log));
  std::vector<Tensor> views;
  for (int first = 0; first < kVideoTokens; first += kSliceTokens) {
    video->add(first, embeddings(0, first, kSliceTokens));
    run_dry(loop);
    if (first >= 2 * kSliceTokens) {
      EXPECT_ANY_THROW(video->append_views(first - 2 * kSliceTokens, 1, views)) << first;
    }
  }
  EXPECT_TRUE(log.empty()) << "the video might still turn out to be damaged";
  video->close();
  run_dry(loop);
  EXPECT_THAT(log, Pointwise(FloatNear(1e-4F), expected));
}

TEST_F(StepLoopTest, AStreamResumesAfterItsCachedPagesWithoutTheirEmbeddings) {
  std::vector<float> expected;
  StepLoop loop = make_loop(16, 1);
  const auto whole = std::make_shared<MediaEmbeddings>();
  whole->add(0, embeddings(0, 0, kVideoTokens));
  loop.decoder().add(0, answer_to(video_prompt(whole), expected));
  run_dry(loop);

  std::vector<float> log;
  const auto video = std::make_shared<MediaEmbeddings>(kVideoTokens);
  loop.decoder().add(1, answer_to(video_prompt(video), log));
  run_dry(loop);
  EXPECT_TRUE(video->is_ready(kVideoTokens - 2));
  video->close();
  run_dry(loop);
  EXPECT_THAT(log, Pointwise(FloatNear(1e-4F), expected));
}

TEST_F(StepLoopTest, SlicesOfDifferentRequestsShareABatch) {
  StepLoop loop = make_loop(1, 1, 3);
  std::vector<float> features[2];
  for (const JobId job : {0, 1}) {
    loop.encoder().add(job, {.shape = {{1, 1}, 1, 1}, .slices = 2, .activation_bytes = 0});
    for (const int i : {1, 2}) loop.encoder().add_slice(job, slice(10 * job + i, features[job]));
    loop.encoder().close(job);
  }
  run_dry(loop);
  EXPECT_THAT(encoder->batch_sizes, ElementsAre(3, 1));
  EXPECT_THAT(features, ElementsAre(ElementsAre(1, 2), ElementsAre(11, 12)));
  EXPECT_THAT(loop.take_endings(),
              ElementsAre(testing::FieldsAre(0, nullptr), testing::FieldsAre(1, nullptr)));
}

TEST_F(StepLoopTest, CancellingOneRequestOfABatchLeavesTheOther) {
  StepLoop loop = make_loop(1, 1, 2);
  std::vector<float> features;
  for (const JobId job : {0, 1}) {
    loop.encoder().add(job, {.shape = {{1, 1}, 1, 1}, .slices = 1, .activation_bytes = 0});
    loop.encoder().add_slice(job, slice(10 + job, features));
  }
  encoder->is_held = true;
  loop.step();
  loop.end(0, std::make_exception_ptr(Cancelled()));
  encoder->is_held = false;
  run_dry(loop);
  EXPECT_THAT(features, ElementsAre(11));
}

}  // namespace
}  // namespace stillframe
