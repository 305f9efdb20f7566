#pragma once

#include <cstdint>

namespace stillframe {

/// The cores this process may keep busy, under its affinity mask and its container's quota.
int allowed_cores();

/// The bytes this process may still take without swapping or passing its container's limit.
std::int64_t available_memory();

}  // namespace stillframe
