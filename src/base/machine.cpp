#include "base/machine.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/numbers.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control groups and of those above them, whose limits all apply.
/// A group without a limit says "max", which fails to read as a number, or something huge, or -1.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is id:controllers:path. Version 2 names no controller, and mounts at the root.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path folder = folders.emplace_back(root / "sys/fs/cgroup" / controllers);
    for (const fs::path& step : fs::path(path).relative_path()) folders.push_back(folder /= step);
  }
  return folders;
}

/// The sum of the numbers that follow the given words in a file.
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

}  // namespace

int allowed_cores() {
  cpu_set_t mask;
  std::int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  for (const fs::path& group : control_groups("/")) {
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
    std::int64_t limit = 0;
    if (!(std::ifstream(group / "memory.max") >> limit) &&
        !(std::ifstream(group / "memory.limit_in_bytes") >> limit)) {
      continue;
    }
    // Cached files count against the limit too, but the kernel drops those when it must.
    const auto stat = group / "memory.stat";
    const std::int64_t used = read_sum(stat, {"total_rss", "total_shmem"})
                                  .value_or(read_sum(stat, {"anon", "shmem"}).value_or(0));
    if (limit - used < memory.bytes) memory = {std::max<std::int64_t>(limit - used, 0), limit};
  }
  return memory;
}

}  // namespace stillframe
