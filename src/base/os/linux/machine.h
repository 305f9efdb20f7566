#pragma once

// Here /proc and /sys are looked up under `root`, so that tests can fake a machine.

#include <filesystem>
#include <vector>

#include "base/os/machine.h"

namespace stillframe {

/// One thread for each physical performance core among `cpus`, within the cgroup's CPU quota.
/// Hyper-threads share a core's vector units, and a task on an efficiency core holds up the end of
/// its loop, so those are used only when there would be fewer than four threads without them.
int useful_threads(const std::vector<int>& cpus, const std::filesystem::path& root);

AvailableMemory available_memory(const std::filesystem::path& root);

}  // namespace stillframe
