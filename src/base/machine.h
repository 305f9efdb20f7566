#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace stillframe {

/// How many threads to compute on: `useful_threads` for this process's affinity mask.
int allowed_cores();

/// One for each performance core among `cpus`, within the container's quota. SMT siblings share a
/// core's vector units, and an efficiency core keeps the others waiting at each barrier, so those
/// count only where there are few cores without them. `root` holds proc and sys.
int useful_threads(const std::vector<int>& cpus, const std::filesystem::path& root);

struct AvailableMemory {
  std::int64_t bytes;
  std::optional<std::int64_t> container_limit{};  ///< If it is that which leaves no more.
};

/// What the system can still give without swapping, and within a container's limits. `root` holds
/// proc and sys.
AvailableMemory available_memory(const std::filesystem::path& root = "/");

}  // namespace stillframe
