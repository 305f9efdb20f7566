#include <gtest/gtest.h>

#include "base/indices.h"
#include "base/os/linux/machine.h"
#include "support/temp_folder.h"

namespace stillframe {
namespace {

class UsefulThreads : public testing::Test {
 protected:
  void describe(int cpu, std::string_view file, std::string_view content) const {
    root.write(fmt::format("sys/devices/system/cpu/cpu{}/{}", cpu, file), content);
  }

  /// The first CPUs, two to a core.
  void add_smt_cores(int cores) const {
    for (int cpu = 0; cpu < 2 * cores; ++cpu) {
      describe(cpu, "topology/thread_siblings_list", fmt::format("{}-{}\n", cpu & ~1, cpu | 1));
    }
  }

  int threads(int cpus) const { return useful_threads(indices_below(cpus), root.path()); }

  TempFolder root;
};

TEST_F(UsefulThreads, AreAllCpusIfTheSystemTellsNothing) { EXPECT_EQ(threads(12), 12); }

TEST_F(UsefulThreads, AreOneToEachAllowedCore) {
  for (int cpu = 0; cpu < 16; ++cpu) {
    describe(cpu, "topology/thread_siblings_list", fmt::format("{},{}\n", cpu % 8, cpu % 8 + 8));
  }
  EXPECT_EQ(threads(16), 8);
  EXPECT_EQ(useful_threads({0, 1, 2, 8, 9, 13, 14}, root.path()), 5);
}

TEST_F(UsefulThreads, IncludeSiblingsOnFewCores) {
  add_smt_cores(2);
  EXPECT_EQ(threads(2), 2);
  EXPECT_EQ(threads(4), 4);
}

TEST_F(UsefulThreads, IncludeSiblingsInAVirtualMachine) {
  add_smt_cores(8);
  root.write("proc/cpuinfo", "processor\t: 0\nflags\t\t: fpu avx2 hypervisor lahf_lm\n");
  EXPECT_EQ(threads(16), 16);
}

TEST_F(UsefulThreads, LeaveOutIntelsEfficiencyCores) {
  add_smt_cores(6);
  root.write("sys/devices/cpu_atom/cpus", "12-15,16-19\n");
  EXPECT_EQ(threads(20), 6);
  EXPECT_EQ(useful_threads({12, 13, 14, 15, 16}, root.path()), 5);
}

TEST_F(UsefulThreads, IncludeEfficiencyCoresBesideFewOthers) {
  add_smt_cores(2);
  root.write("sys/devices/cpu_atom/cpus", "4-11\n");
  EXPECT_EQ(threads(12), 10);
}

TEST_F(UsefulThreads, LeaveOutArmsLittleCoresButNotItsMiddleOnes) {
  for (int cpu = 0; cpu < 8; ++cpu) {
    describe(cpu, "cpu_capacity", cpu < 3 ? "280\n" : cpu < 7 ? "855\n" : "1024\n");
  }
  EXPECT_EQ(threads(8), 5);
}

TEST_F(UsefulThreads, StayWithinTheContainersQuota) {
  add_smt_cores(8);
  root.write("proc/self/cgroup", "0::/pod\n");
  root.write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(threads(16), 3);
}

}  // namespace
}  // namespace stillframe
