#include <gmock/gmock.h>

#include "platform/cpu/memory.h"
#include "platform/cpu/threads.h"

namespace stillframe::cpu {
namespace {

TEST(Threads, RunEveryTaskOnceAndPassOnAFailure) {
  std::vector<int> runs(101);
  const Threads threads(2);
  threads.run(101, [&](int task) { ++runs[task]; });
  EXPECT_THAT(runs, testing::Each(1));
  const auto fail_at_seven = [](int task) {
    if (task == 7) throw std::range_error("seven");
  };
  EXPECT_THROW(threads.run(101, fail_at_seven), std::range_error);
}

TEST(BufferPool, RecyclesWithinItsLimit) {
  BufferPool pool;
  const auto weights = pool.take(1 << 20);
  pool.limit_growth(100'000);
  const void* const first = pool.take(50'000).get();
  EXPECT_EQ(pool.take(50'001).get(), first);
  for (std::size_t bytes = 1000; bytes < 90'000; bytes += 1000) {
    pool.take(bytes);
    EXPECT_LE(pool.bytes_held(), (1 << 20) + 100'000U);
  }
  pool.limit_growth(0);
  EXPECT_EQ(pool.bytes_held(), 1U << 20);
}

}  // namespace
}  // namespace stillframe::cpu
