#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace stillframe {

/// The cores this process may keep busy, under its affinity mask and its container's quota.
int allowed_cores();

struct AvailableMemory {
  std::int64_t bytes;
  std::optional<std::int64_t> container_limit{};  ///< If it is that which leaves no more.
};

/// What the system can still give without swapping, and within a container's limit. `root` holds
/// proc and sys.
AvailableMemory available_memory(const std::filesystem::path& root = "/");

}  // namespace stillframe
