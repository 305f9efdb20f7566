#pragma once

#include "engine/memory/memory_plan.h"

namespace stillframe {

/// `shares_host` says that the model lives there too, so that the utilization applies to it.
MemoryPart plan_host_limit(const EngineOptions& options, bool shares_host);

MemoryPart plan_device_limit(const EngineOptions& options, DeviceMemory memory);

}  // namespace stillframe
