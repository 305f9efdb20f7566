#include "scheduler/scheduler.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

constexpr int kPage = 4;

/// (arrival, first row, rows) of each chunk. A token that is yielded becomes the next row.
std::vector<std::tuple<int, int, int>> step(Scheduler& scheduler, int budget) {
  std::vector<std::tuple<int, int, int>> done;
  for (const Chunk& chunk : scheduler.plan(budget)) {
    scheduler.commit(chunk);
    if (chunk.yields_token) scheduler.extend(chunk.request);
    done.emplace_back(chunk.request.arrival, chunk.first_row, chunk.rows);
  }
  return done;
}

std::vector<Digest> keys(std::initializer_list<std::uint8_t> names) {
  std::vector<Digest> digests;
  for (const std::uint8_t name : names) digests.push_back({{name}});
  return digests;
}

TEST(Scheduler, CutsPromptsIntoChunksAndLetsTheNextOneJoin) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  scheduler.add({10, 20});
  scheduler.add({9, 20});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 0, 8)));
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 8, 2), FieldsAre(1, 0, 6)));
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 10, 1), FieldsAre(1, 6, 3)));
}

TEST(Scheduler, APromptPassesOneWhoseChunksAreCapped) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8, .longest_chunk = 5});
  scheduler.add({100, 200});
  scheduler.add({100, 200});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 0, 5), FieldsAre(1, 0, 3)));
}

TEST(Scheduler, AShortPromptSharesTheStepsOfLongOnesBeforeIt) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  scheduler.add({100, 110});
  scheduler.add({100, 110});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 0, 8)));
  scheduler.add({6, 20});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 8, 4), FieldsAre(2, 0, 4)));
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 12, 2), FieldsAre(2, 4, 2)));
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 14, 7), FieldsAre(2, 6, 1)));
}

TEST(Scheduler, TheShortestPromptGoesFirstAndACachedPrefixDoesNotCount) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId earlier = scheduler.add({13, 20, 0, keys({1, 2, 3})});
  step(scheduler, 100);
  scheduler.remove(earlier);
  scheduler.add({100, 110});
  scheduler.add({10, 20});
  scheduler.add({16, 20, 0, keys({1, 2, 3, 9})});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(1, 0, 4), FieldsAre(3, 12, 4)));
}

TEST(Scheduler, AShortPromptMayOverrunItsShareToFinishAnIndivisibleSpan) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  scheduler.add({100, 110});
  scheduler.add({.prompt_rows = 7, .most_rows = 20, .indivisible = {{0, 6}}});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 0, 4), FieldsAre(1, 0, 6)));
}

TEST(Scheduler, AShortPromptTakesNothingFromAnUrgentOneOrWhileItCannotStart) {
  for (const auto [seats, priority] : {std::pair{8, -1}, {1, 0}}) {
    Scheduler scheduler({.pages = 100, .page_size = kPage, .running = seats});
    scheduler.add({.prompt_rows = 100, .most_rows = 110, .priority = priority});
    scheduler.add({2, 20});
    EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 0, 8)));
  }
}

TEST(Scheduler, AnUrgentPromptLeavesARowForEachAnswerUnderWay) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  scheduler.add({2, 20});
  step(scheduler, 8);
  scheduler.add({.prompt_rows = 50, .most_rows = 60, .priority = -1});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(1, 0, 7), FieldsAre(0, 2, 1)));
}

TEST(Scheduler, TheLastIsPreemptedAndComputedAgain) {
  Scheduler scheduler({.pages = 2, .page_size = kPage, .running = 8});
  const RequestId first = scheduler.add({4, 8});
  scheduler.add({3, 8});
  step(scheduler, 8);
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 4, 1)));
  EXPECT_THAT(scheduler.stats(), FieldsAre(1, 1, 2, 1, 7, 0));
  scheduler.remove(first);
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(1, 0, 4)));
}

TEST(Scheduler, AnUrgentRequestTakesASeatAndAnEqualOneWaits) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 1});
  scheduler.add({2, 20});
  step(scheduler, 8);
  scheduler.add({2, 20});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 2, 1)));
  scheduler.add({.prompt_rows = 2, .most_rows = 20, .priority = -1});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(2, 0, 2)));
}

TEST(Scheduler, NobodyIsPreemptedInVain) {
  Scheduler scheduler({.pages = 4, .page_size = kPage, .running = 8});
  scheduler.add({.prompt_rows = 5, .most_rows = 8, .priority = -2});
  scheduler.add({1, 4});
  step(scheduler, 8);
  scheduler.add({.prompt_rows = 9, .most_rows = 9, .priority = -1});
  EXPECT_THAT(step(scheduler, 8), ElementsAre(FieldsAre(0, 5, 1), FieldsAre(1, 1, 1)));
}

TEST(Scheduler, APrefixOutlivesItsRequestButNeverCoversTheLastRow) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  const RequestId first = scheduler.add({12, 20, 0, keys({1, 2, 3})});
  step(scheduler, 100);
  scheduler.remove(first);
  scheduler.add({12, 20, 0, keys({1, 2, 3})});
  scheduler.add({13, 20, 0, keys({1, 9, 8})});
  EXPECT_THAT(step(scheduler, 100), ElementsAre(FieldsAre(1, 8, 4), FieldsAre(2, 4, 9)));
}

TEST(Scheduler, APrefixIsEvictedFromItsEnd) {
  Scheduler scheduler({.pages = 4, .page_size = kPage, .running = 8});
  for (const RequestShape& shape : {RequestShape{13, 16, 0, keys({1, 2, 3})}, RequestShape{7, 8}}) {
    const RequestId id = scheduler.add(shape);
    step(scheduler, 100);
    scheduler.remove(id);
  }
  scheduler.add({13, 16, 0, keys({1, 2, 3})});
  EXPECT_THAT(step(scheduler, 100), ElementsAre(FieldsAre(2, 8, 5)));
}

TEST(Scheduler, NoChunkOrHitEndsInsideAnIndivisibleSpan) {
  Scheduler scheduler({.pages = 100, .page_size = kPage, .running = 8});
  scheduler.add({20, 30, 0, keys({1, 2, 3, 4, 5}), {{5, 14}}});
  EXPECT_THAT(step(scheduler, 6), ElementsAre(FieldsAre(0, 0, 5)));
  EXPECT_THAT(step(scheduler, 6), ElementsAre(FieldsAre(0, 5, 9)));
  scheduler.add({15, 30, 0, keys({1, 2, 3}), {{5, 14}}});
  EXPECT_THAT(step(scheduler, 100), ElementsAre(FieldsAre(0, 14, 6), FieldsAre(1, 4, 11)));
}

}  // namespace
}  // namespace stillframe
