#include "scheduler/scheduler.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <map>

namespace stillframe {
namespace {

TEST(Scheduler, CutsAPromptIntoChunksAndThenTakesOneRowAStep) {
  Scheduler scheduler({.pages = 4, .page_size = 16, .step_tokens = 20});
  scheduler.add(7, 45, 50);
  for (const auto& [first_row, rows, yields] :
       {std::tuple{0, 20, false}, {20, 20, false}, {40, 5, true}, {45, 1, true}}) {
    const std::vector<Chunk> chunks = scheduler.plan();
    ASSERT_EQ(chunks.size(), 1);
    EXPECT_EQ(std::tuple(chunks[0].first_row, chunks[0].rows, chunks[0].yields_token),
              std::tuple(first_row, rows, yields));
    scheduler.commit(chunks[0]);
  }
}

TEST(Scheduler, ASmallRequestDoesNotOvertakeOneThatWaitsForPages) {
  Scheduler scheduler({.pages = 4, .page_size = 16, .step_tokens = 1000});
  scheduler.add(0, 32, 32);
  scheduler.add(1, 48, 48);
  scheduler.add(2, 1, 1);
  EXPECT_EQ(scheduler.plan().size(), 1);
  scheduler.remove(0);
  EXPECT_EQ(scheduler.plan().size(), 2);
}

TEST(Scheduler, ForgetsARequestThatIsRemovedWhileItWaits) {
  Scheduler scheduler({.pages = 1, .page_size = 16, .step_tokens = 8});
  scheduler.add(0, 4, 4);
  scheduler.remove(0);
  EXPECT_TRUE(scheduler.plan().empty());
}

RC_GTEST_PROP(Scheduler, FinishesEveryRequestWithinItsLimits, ()) {
  const SchedulerLimits limits{.pages = *rc::gen::inRange(1, 12),
                               .page_size = *rc::gen::inRange(1, 9),
                               .step_tokens = *rc::gen::inRange(1, 40)};
  struct Books {
    int most_rows;
    int computed = 0;
  };
  Scheduler scheduler(limits);
  std::map<RequestId, Books> requests;
  const int count = *rc::gen::inRange(1, 10);
  for (RequestId id = 0; id < count; ++id) {
    const int most_rows = *rc::gen::inRange(1, limits.pages * limits.page_size + 1);
    scheduler.add(id, *rc::gen::inRange(1, most_rows + 1), most_rows);
    requests.emplace(id, Books{most_rows});
  }

  std::map<int, RequestId> page_owners;
  while (!requests.empty()) {
    const std::vector<Chunk> chunks = scheduler.plan();
    RC_ASSERT(!chunks.empty());
    int step_rows = 0;
    for (const Chunk& chunk : chunks) {
      Books& books = requests.at(chunk.request);
      RC_ASSERT(chunk.rows > 0 && chunk.first_row == books.computed);
      books.computed += chunk.rows;
      step_rows += chunk.rows;
      RC_ASSERT(books.computed <= std::ssize(chunk.pages) * limits.page_size);
      for (const int page : chunk.pages) {
        RC_ASSERT(page_owners.emplace(page, chunk.request).first->second == chunk.request);
      }
      scheduler.commit(chunk);
      if (books.computed < books.most_rows) continue;
      scheduler.remove(chunk.request);
      requests.erase(chunk.request);
      std::erase_if(page_owners, [&](const auto& owner) { return owner.second == chunk.request; });
    }
    RC_ASSERT(step_rows <= limits.step_tokens);
  }
  RC_ASSERT(scheduler.free_pages() == limits.pages);
}

}  // namespace
}  // namespace stillframe
