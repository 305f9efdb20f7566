#include "scheduler/continuous_batcher.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr int kPage = 4;

/// (arrival, first token, tokens) of each chunk. A token that is yielded becomes the next token.
std::vector<std::tuple<int, int, int>> step(ContinuousBatcher& batcher, int budget) {
  std::vector<std::tuple<int, int, int>> done;
  for (const Chunk& chunk : batcher.plan(budget)) {
    batcher.commit(chunk);
    if (chunk.yields_token) batcher.extend(chunk.request);
    done.emplace_back(chunk.request.arrival, chunk.first_token, chunk.tokens);
  }
  return done;
}

std::vector<Digest> keys(std::initializer_list<std::uint8_t> names) {
  std::vector<Digest> digests;
  for (const std::uint8_t name : names) digests.push_back({{name}});
  return digests;
}

TEST(ContinuousBatcher, CutsPromptsIntoChunksAndLetsTheNextOneJoin) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  batcher.add({10, 20});
  batcher.add({9, 20});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 8)));
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 8, 2), FieldsAre(1, 0, 6)));
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 10, 1), FieldsAre(1, 6, 3)));
}

TEST(ContinuousBatcher, PagesThatAreForgottenEvictNoOthers) {
  ContinuousBatcher batcher({.pages = 6, .page_size = kPage, .running = 8});
  const auto first_token_of = [&](const std::vector<Digest>& page_keys) {
    const RequestId id =
        batcher.add({.prompt_tokens = 9, .max_length = 10, .page_keys = page_keys});
    const int first = std::get<1>(step(batcher, 9).front());
    batcher.remove(id);
    return first;
  };
  first_token_of(keys({1, 2}));
  for (int frame = 0; frame < 5; ++frame) {
    EXPECT_EQ(first_token_of(keys({3, 4})), 0);
    batcher.forget(keys({3, 4, 5}));
  }
  EXPECT_EQ(first_token_of(keys({1, 2})), 8);
}

TEST(ContinuousBatcher, AHeldRequestSitsOutAndHoldsUpNoOther) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId first = batcher.add({2, 20});
  batcher.add({3, 20});
  step(batcher, 8);
  batcher.set_held(first, true);
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 3, 1)));
  batcher.set_held(first, false);
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 2, 1), FieldsAre(1, 4, 1)));
}

TEST(ContinuousBatcher, APromptPassesOneWhoseChunksAreCapped) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8, .longest_chunk = 5});
  batcher.add({100, 200});
  batcher.add({100, 200});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 5), FieldsAre(1, 0, 3)));
}

TEST(ContinuousBatcher, AShortPromptSharesTheStepsOfLongOnesBeforeIt) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  batcher.add({100, 110});
  batcher.add({100, 110});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 8)));
  batcher.add({6, 20});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 8, 4), FieldsAre(2, 0, 4)));
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 12, 2), FieldsAre(2, 4, 2)));
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 14, 7), FieldsAre(2, 6, 1)));
}

TEST(ContinuousBatcher, TheShortestPromptGoesFirstAndACachedPrefixDoesNotCount) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId earlier = batcher.add({13, 20, 0, keys({1, 2, 3})});
  step(batcher, 100);
  batcher.remove(earlier);
  batcher.add({100, 110});
  batcher.add({10, 20});
  batcher.add({16, 20, 0, keys({1, 2, 3, 9})});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 0, 4), FieldsAre(3, 12, 4)));
}

TEST(ContinuousBatcher, AShortPromptMayOverrunItsShareToFinishAnIndivisibleSpan) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  batcher.add({100, 110});
  batcher.add({.prompt_tokens = 7, .max_length = 20, .bidirectional = {{0, 6}}});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 4), FieldsAre(1, 0, 6)));
}

TEST(ContinuousBatcher, AShortPromptTakesNothingFromAnUrgentOneOrWhileItCannotStart) {
  for (const auto [free_slots, priority] : {std::pair{8, -1}, {1, 0}}) {
    ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = free_slots});
    batcher.add({.prompt_tokens = 100, .max_length = 110, .priority = priority});
    batcher.add({2, 20});
    EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 8)));
  }
}

TEST(ContinuousBatcher, AnUrgentPromptLeavesARowForEachAnswerUnderWay) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  batcher.add({2, 20});
  step(batcher, 8);
  batcher.add({.prompt_tokens = 50, .max_length = 60, .priority = -1});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 0, 7), FieldsAre(0, 2, 1)));
}

TEST(ContinuousBatcher, TheLastIsPreemptedAndComputedAgain) {
  ContinuousBatcher batcher({.pages = 2, .page_size = kPage, .running = 8});
  const RequestId first = batcher.add({4, 8});
  batcher.add({3, 8});
  step(batcher, 8);
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 4, 1)));
  EXPECT_THAT(batcher.stats(), FieldsAre(1, 1, 2, 1, 7, 0, 0, 0));
  batcher.remove(first);
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 0, 4)));
}

TEST(ContinuousBatcher, AnUrgentRequestTakesASeatAndAnEqualOneWaits) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 1});
  batcher.add({2, 20});
  step(batcher, 8);
  batcher.add({2, 20});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 2, 1)));
  batcher.add({.prompt_tokens = 2, .max_length = 20, .priority = -1});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(2, 0, 2)));
}

TEST(ContinuousBatcher, NobodyIsPreemptedInVain) {
  ContinuousBatcher batcher({.pages = 4, .page_size = kPage, .running = 8});
  batcher.add({.prompt_tokens = 5, .max_length = 8, .priority = -2});
  batcher.add({1, 4});
  step(batcher, 8);
  batcher.add({.prompt_tokens = 9, .max_length = 9, .priority = -1});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 5, 1), FieldsAre(1, 1, 1)));
}

TEST(ContinuousBatcher, APrefixOutlivesItsRequestButNeverCoversTheLastToken) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId first = batcher.add({12, 20, 0, keys({1, 2, 3})});
  step(batcher, 100);
  batcher.remove(first);
  batcher.add({12, 20, 0, keys({1, 2, 3})});
  batcher.add({13, 20, 0, keys({1, 9, 8})});
  EXPECT_THAT(step(batcher, 100), ElementsAre(FieldsAre(1, 8, 4), FieldsAre(2, 4, 9)));
}

TEST(ContinuousBatcher, APrefixIsEvictedFromItsEnd) {
  ContinuousBatcher batcher({.pages = 4, .page_size = kPage, .running = 8});
  for (const RequestShape& shape : {RequestShape{13, 16, 0, keys({1, 2, 3})}, RequestShape{7, 8}}) {
    const RequestId id = batcher.add(shape);
    step(batcher, 100);
    batcher.remove(id);
  }
  batcher.add({13, 16, 0, keys({1, 2, 3})});
  EXPECT_THAT(step(batcher, 100), ElementsAre(FieldsAre(2, 8, 5)));
}

TEST(ContinuousBatcher, NoChunkOrHitEndsInsideAnIndivisibleSpan) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  batcher.add({20, 30, 0, keys({1, 2, 3, 4, 5}), {{5, 14}}});
  EXPECT_THAT(step(batcher, 6), ElementsAre(FieldsAre(0, 0, 5)));
  EXPECT_THAT(step(batcher, 6), ElementsAre(FieldsAre(0, 5, 9)));
  batcher.add({15, 30, 0, keys({1, 2, 3}), {{5, 14}}});
  EXPECT_THAT(step(batcher, 100), ElementsAre(FieldsAre(0, 14, 6), FieldsAre(1, 4, 11)));
}

TEST(ContinuousBatcher, AStreamedPromptWaitsForWholeChunksAndHoldsNobodyUp) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId video = batcher.add({.prompt_tokens = 20, .max_length = 30, .is_streamed = true});
  batcher.set_ready(video, 7);
  EXPECT_THAT(step(batcher, 8), ElementsAre());
  EXPECT_EQ(batcher.computed_tokens(video), 0);
  const RequestId text = batcher.add({16, 20});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 0, 8)));
  batcher.remove(text);
  batcher.set_ready(video, 9);
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 0, 8)));
}

TEST(ContinuousBatcher, AStreamedRequestIsNeverPreemptedAndPreemptsAnyOther) {
  ContinuousBatcher batcher({.pages = 2, .page_size = kPage, .running = 8});
  batcher.set_ready(batcher.add({.prompt_tokens = 3, .max_length = 8, .is_streamed = true}), 3);
  step(batcher, 8);
  batcher.add({.prompt_tokens = 2, .max_length = 8, .priority = -1});
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(1, 0, 2), FieldsAre(0, 3, 1)));
  EXPECT_THAT(step(batcher, 8), ElementsAre(FieldsAre(0, 4, 1)));
}

TEST(ContinuousBatcher, AStreamThatWaitsForAnotherHoldsUpOnlyStreams) {
  ContinuousBatcher batcher({.pages = 10, .page_size = kPage, .running = 8});
  for (const int max_length : {30, 30, 4}) {
    batcher.set_ready(
        batcher.add({.prompt_tokens = 2, .max_length = max_length, .is_streamed = true}), 2);
  }
  batcher.add({3, 8});
  EXPECT_THAT(step(batcher, 100), ElementsAre(FieldsAre(0, 0, 2), FieldsAre(3, 0, 3)));
}

TEST(ContinuousBatcher, AnUrgentStreamDoesNotWaitForThePagesOfAPatientOne) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  RequestShape shape{
      .prompt_tokens = 9, .max_length = 20, .page_keys = keys({1, 2}), .is_streamed = true};
  batcher.add(shape);
  step(batcher, 100);
  shape.priority = -1;
  const RequestId urgent = batcher.add(shape);
  step(batcher, 100);
  EXPECT_EQ(batcher.computed_tokens(urgent), 0);
}

TEST(ContinuousBatcher, ASecondStreamOfOneVideoWaitsForThePagesOfTheFirst) {
  ContinuousBatcher batcher({.pages = 100, .page_size = kPage, .running = 8});
  const RequestShape shape{
      .prompt_tokens = 9, .max_length = 20, .page_keys = keys({1, 2}), .is_streamed = true};
  const RequestId first = batcher.add(shape);
  const RequestId second = batcher.add(shape);
  step(batcher, 100);
  EXPECT_EQ(batcher.computed_tokens(second), std::nullopt);
  batcher.set_ready(first, 9);
  step(batcher, 100);
  step(batcher, 100);
  EXPECT_EQ(batcher.computed_tokens(second), 8);
}

}  // namespace
}  // namespace stillframe
