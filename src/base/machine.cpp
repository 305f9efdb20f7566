#include "base/machine.h"

#include <sched.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "base/numbers.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;

/// The folders of this process's control groups and of those above them, whose limits all apply.
/// A group without a limit says "max", which fails to read as a number, or something huge, or -1.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  // Each line is id:controllers:path. Version 2 names no controller, and mounts at the root.
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    fs::path folder = folders.emplace_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& step : fs::path(path).relative_path()) folders.push_back(folder /= step);
  }
  return folders;
}

}  // namespace

int allowed_cores() {
  cpu_set_t mask;
  std::int64_t cores = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : 1;
  for (const fs::path& group : control_groups()) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    const bool found = std::ifstream(group / "cpu.max") >> quota >> period ||
                       (std::ifstream(group / "cpu.cfs_quota_us") >> quota &&
                        std::ifstream(group / "cpu.cfs_period_us") >> period);
    if (found && quota > 0) cores = std::min(cores, ceil_div(quota, period));
  }
  return static_cast<int>(cores);
}

std::int64_t available_memory() {
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  std::ifstream meminfo("/proc/meminfo");
  for (std::string word; meminfo >> word;) {
    if (std::int64_t kib = 0; word == "MemAvailable:" && meminfo >> kib) bytes = kib * 1024;
  }
  for (const fs::path& group : control_groups()) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::int64_t limit = 0; std::ifstream(group / name) >> limit)
        bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

}  // namespace stillframe
