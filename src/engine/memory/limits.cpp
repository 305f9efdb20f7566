#include "engine/memory/limits.h"

#include <cmath>

#include "base/os/machine.h"

namespace stillframe {

MemoryPart plan_host_limit(const EngineOptions& options, bool shares_host) {
  const AvailableMemory free = available_memory();
  const std::string available = fmt::format(
      "the {} that is free{}", format_bytes(free.bytes),
      free.container_limit ? " of the container's " + format_bytes(*free.container_limit) : "");
  MemoryPart limit{.name = "limit", .options = {"max_memory"}};
  if (shares_host) limit.options.emplace_back("gpu_memory_utilization");
  if (!options.max_memory) {
    const double share = (shares_host ? options : EngineOptions()).memory_utilization;
    limit.bytes = std::llround(share * static_cast<double>(free.bytes));
    limit.arithmetic = fmt::format("{:g} x {}", share, available);
  } else if (*options.max_memory > free.bytes) {
    limit.bytes = free.bytes;
    limit.arithmetic =
        fmt::format("{}, since {} is not", available, format_bytes(*options.max_memory));
  } else {
    limit.bytes = *options.max_memory;
    limit.arithmetic = "as given, out of " + available;
  }
  return limit;
}

MemoryPart plan_device_limit(const EngineOptions& options, DeviceMemory memory) {
  // Of all of it, as in vLLM, so that two servers at 0.45 get alike whichever starts first.
  MemoryPart limit{
      "limit",
      std::llround(options.memory_utilization * static_cast<double>(memory.total)),
      fmt::format("{:g} x the device's {}", options.memory_utilization, format_bytes(memory.total)),
      {"gpu_memory_utilization"}};
  if (limit.bytes > memory.free) {
    limit.bytes = memory.free;
    limit.arithmetic = fmt::format("what is free, since {} is not", limit.arithmetic);
  }
  return limit;
}

}  // namespace stillframe
