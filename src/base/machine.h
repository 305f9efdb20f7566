#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace stillframe {

/// The default number of compute threads: `useful_threads` for this process's affinity mask.
int allowed_cores();

/// One thread for each physical performance core among `cpus`, within the cgroup's CPU quota.
/// Hyper-threads share a core's vector units, and an efficiency core holds up the others at every
/// barrier, so those are used only when there would be fewer than four threads without them.
///
/// /proc and /sys are looked up under `root`, so that tests can fake a machine.
int useful_threads(const std::vector<int>& cpus, const std::filesystem::path& root);

struct AvailableMemory {
  std::int64_t bytes;
  /// Set if the cgroup's limit is what bounds `bytes`.
  std::optional<std::int64_t> container_limit{};
};

/// The memory that can still be allocated without swapping or exceeding a cgroup's limit. `root` is
/// as for `useful_threads`.
AvailableMemory available_memory(const std::filesystem::path& root = "/");

}  // namespace stillframe
