#pragma once

#include <cstdint>

namespace stillframe {

/// The cores this process may keep busy, under its affinity mask and its container's quota.
int allowed_cores();

/// The bytes that the system can still give without swapping, or a container's limit if lower.
std::int64_t available_memory();

}  // namespace stillframe
