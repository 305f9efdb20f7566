#pragma once

// What the machine has. Each header of base/os is implemented once for Linux and once for macOS.
// All other code keeps to POSIX.

#include <cstdint>
#include <optional>
#include <string>

namespace stillframe {

/// The default number of compute threads: one for each performance core that this process may use.
int allowed_cores();

struct AvailableMemory {
  std::int64_t bytes;
  /// Set if a container's limit is what bounds `bytes`.
  std::optional<std::int64_t> container_limit{};
};

/// The memory that can still be allocated without swapping or exceeding a container's limit.
AvailableMemory available_memory();

std::string processor_name();

/// The optional instructions of a 64-bit Arm processor, which only the system can tell.
struct ArmFeatures {
  bool dotprod = false;
  bool i8mm = false;
};

ArmFeatures arm_features();

}  // namespace stillframe
