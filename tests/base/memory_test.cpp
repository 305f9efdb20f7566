#include <gmock/gmock.h>

#include <future>

#include "base/cancellation.h"
#include "base/memory_budget.h"
#include "base/numbers.h"
#include "base/os/linux/machine.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

using testing::FieldsAre;

TEST(MemoryBudget, LeasesGrowShrinkAndReturn) {
  MemoryBudget budget(100);
  {
    MemoryBudget::Lease lease = budget.take(60);
    MemoryBudget::Lease other(budget);
    EXPECT_FALSE(other.try_grow_to(41));
    lease.shrink_to(50);
    EXPECT_TRUE(other.try_grow_to(41));
    lease = std::move(other);
    EXPECT_EQ(budget.used(), 41);
  }
  EXPECT_EQ(budget.used(), 0);
}

TEST(MemoryBudget, AWaiterHoldsNothingAndIsPassedOnlyByTheMoreUrgent) {
  MemoryBudget budget(100);
  MemoryBudget::Lease held = budget.take(50);
  auto large = std::async([&] { return budget.take(100).bytes(); });

  std::stop_source impatient;
  impatient.request_stop();
  const auto gets_at_once = [&](int priority) {
    try {
      return budget.take(10, impatient.get_token(), priority).bytes() == 10;
    } catch (const Cancelled&) {
      return false;
    }
  };
  while (gets_at_once(0)) std::this_thread::yield();  // Until the large one waits.
  EXPECT_TRUE(gets_at_once(-1));
  EXPECT_EQ(budget.used(), 50);
  held.shrink_to(0);
  EXPECT_EQ(large.get(), 100);
}

TEST(AvailableMemory, IsTheLeastThatAnyControlGroupLeaves) {
  const TempFolder root;
  root.write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "0::/pod/container\n");
  root.write("sys/fs/cgroup/pod/container/memory.max", "max\n");
  EXPECT_THAT(available_memory(root.path()), FieldsAre(8000 * 1024, std::nullopt));

  root.write("sys/fs/cgroup/pod/memory.max", "5000\n");
  root.write("sys/fs/cgroup/pod/memory.stat", "anon 1000\nfile 3500\nshmem 200\n");
  EXPECT_THAT(available_memory(root.path()), FieldsAre(3800, 5000));
}

TEST(AvailableMemory, EndsWhereTheGroupWouldBeThrottled) {
  const TempFolder root;
  root.write("proc/meminfo", "MemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "0::/service\n");
  root.write("sys/fs/cgroup/service/memory.stat", "anon 1000\n");
  root.write("sys/fs/cgroup/service/memory.high", "4000\n");
  for (const char* most : {"max\n", "5000\n"}) {
    root.write("sys/fs/cgroup/service/memory.max", most);
    EXPECT_THAT(available_memory(root.path()), FieldsAre(3000, 4000));
  }
}

TEST(AvailableMemory, ReadsTheOlderControlGroups) {
  const TempFolder root;
  root.write("proc/meminfo", "MemAvailable: 8000 kB\n");
  root.write("proc/self/cgroup", "5:cpu,cpuacct:/job\n4:memory:/job\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  root.write("sys/fs/cgroup/memory/job/memory.stat", "shmem 1\ntotal_cache 900\ntotal_rss 700\n");
  EXPECT_THAT(available_memory(root.path()), FieldsAre(4300, 5000));
}

TEST(Numbers, AmountsTakeUnits) {
  EXPECT_EQ(parse_amount("4096"), 4096);
  EXPECT_EQ(parse_amount("1.5GiB"), 3 * kGibibyte / 2);
  EXPECT_EQ(parse_amount("4Gi"), 4 * kGibibyte);
  EXPECT_EQ(parse_amount("500 MB"), 500'000'000);
  EXPECT_EQ(parse_amount("32k"), 32'000);
  EXPECT_EQ(parse_amount("32K"), 32'768);
  for (const char* bad : {"", "GiB", "-1", "4 gigs", "nan", "inf", "1e30", "4x"}) {
    EXPECT_EQ(parse_amount(bad), std::nullopt) << bad;
  }
}

}  // namespace
}  // namespace stillframe
