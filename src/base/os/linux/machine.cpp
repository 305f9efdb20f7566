#include "base/os/linux/machine.h"

#include <sched.h>
#include <sys/auxv.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's cgroups and of their ancestors, whose limits all apply. A cgroup
/// without a limit reports "max" (which fails to parse as a number), a huge number or -1.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is id:controllers:path. cgroup v2 names no controller, and is mounted at the root.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path folder = folders.emplace_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& step : fs::path(path).relative_path()) folders.push_back(folder /= step);
  }
  return folders;
}

/// Sums the values of the fields called `names` in a file of "name value" lines.
std::optional<std::int64_t> read_sum(const fs::path& file,
                                     std::initializer_list<std::string_view> names) {
  std::optional<std::int64_t> sum;
  std::ifstream stream(file);
  for (std::string word; stream >> word;) {
    if (std::int64_t value = 0; std::ranges::count(names, word) > 0 && stream >> value) {
      sum = sum.value_or(0) + value;
    }
  }
  return sum;
}

/// The lower of the hard limit, where the OOM killer acts, and memory.high, where the kernel
/// throttles the cgroup.
std::optional<std::int64_t> lowest_memory_limit(const fs::path& group) {
  std::optional<std::int64_t> lowest;
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    if (std::int64_t limit = 0; std::ifstream(group / file) >> limit) {
      lowest = std::min(limit, lowest.value_or(limit));
    }
  }
  return lowest;
}

/// Parses a list such as "0-3,8". Returns no CPUs if the file does not exist.
std::set<int> read_cpu_list(const fs::path& file) {
  std::set<int> cpus;
  std::ifstream list(file);
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int cpu = first; cpu <= last; ++cpu) cpus.insert(cpu);
  }
  return cpus;
}

fs::path cpu_folder(const fs::path& root, int cpu) {
  return root / "sys/devices/system/cpu" / ("cpu" + std::to_string(cpu));
}

/// `cpus` without the efficiency cores. Intel's hybrid processors list those under cpu_atom. On Arm
/// big.LITTLE each core has a capacity, and a little core's is under half of the largest.
std::vector<int> performance_cpus(std::vector<int> cpus, const fs::path& root) {
  const std::set<int> atoms = read_cpu_list(root / "sys/devices/cpu_atom/cpus");
  std::map<int, int> capacities;
  int largest = 0;
  for (const int cpu : cpus) {
    std::ifstream(cpu_folder(root, cpu) / "cpu_capacity") >> capacities[cpu];
    largest = std::max(largest, capacities[cpu]);
  }
  std::erase_if(cpus,
                [&](int cpu) { return atoms.contains(cpu) || 2 * capacities[cpu] < largest; });
  return cpus;
}

int count_physical_cores(const std::vector<int>& cpus, const fs::path& root) {
  std::set<int> cores;  // A physical core is identified by its first hyper-thread.
  for (const int cpu : cpus) {
    const auto siblings = read_cpu_list(cpu_folder(root, cpu) / "topology/thread_siblings_list");
    cores.insert(siblings.empty() ? cpu : *siblings.begin());
  }
  return static_cast<int>(cores.size());
}

/// What /proc/cpuinfo says of the first processor, or nothing if it has no such field.
std::string read_cpu_info(const fs::path& root, std::string_view field) {
  std::ifstream info(root / "proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with(field) && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "";
}

int threads_for_topology(const std::vector<int>& cpus, const fs::path& root) {
  constexpr int kEnoughCores = 4;
  const int all = static_cast<int>(cpus.size());
  // A hypervisor may run the CPUs that it calls siblings on different cores.
  if (read_cpu_info(root, "flags").find(" hypervisor") != std::string::npos) return all;
  for (const int cores : {count_physical_cores(performance_cpus(cpus, root), root),
                          count_physical_cores(cpus, root)}) {
    if (cores >= kEnoughCores) return cores;
  }
  return all;
}

}  // namespace

int allowed_cores() {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof mask, &mask) != 0) return 1;
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &mask)) cpus.push_back(cpu);
  }
  return useful_threads(cpus, "/");
}

int useful_threads(const std::vector<int>& cpus, const fs::path& root) {
  std::int64_t cores = threads_for_topology(cpus, root);
  for (const fs::path& group : control_groups(root)) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    const bool found = std::ifstream(group / "cpu.max") >> quota >> period ||
                       (std::ifstream(group / "cpu.cfs_quota_us") >> quota &&
                        std::ifstream(group / "cpu.cfs_period_us") >> period);
    if (found && quota > 0) cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(cores);
}

AvailableMemory available_memory(const fs::path& root) {
  const auto kibibytes = read_sum(root / "proc/meminfo", {"MemAvailable:"});
  AvailableMemory memory{kibibytes ? *kibibytes * 1024 : std::numeric_limits<std::int64_t>::max()};
  for (const fs::path& group : control_groups(root)) {
    const std::optional<std::int64_t> limit = lowest_memory_limit(group);
    if (!limit) continue;
    // The page cache counts against the limit too, but is left out because the kernel can drop it.
    // The first pair of names is cgroup v1's, and the second v2's.
    const auto stat = group / "memory.stat";
    const std::int64_t used = read_sum(stat, {"total_rss", "total_shmem"})
                                  .value_or(read_sum(stat, {"anon", "shmem"}).value_or(0));
    if (*limit - used < memory.bytes) memory = {std::max<std::int64_t>(*limit - used, 0), limit};
  }
  return memory;
}

AvailableMemory available_memory() { return available_memory("/"); }

std::string processor_name() {
  if (std::string name = read_cpu_info("/", "model name"); !name.empty()) return name;
  // An Arm core has only numbers, for its maker and its design.
  return "implementer " + read_cpu_info("/", "CPU implementer") + ", part " +
         read_cpu_info("/", "CPU part");
}

ArmFeatures arm_features() {
#ifdef __aarch64__
  return {.dotprod = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0,
          .i8mm = (getauxval(AT_HWCAP2) & HWCAP2_I8MM) != 0};
#else
  return {};
#endif
}

}  // namespace stillframe
