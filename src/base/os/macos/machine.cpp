#include "base/os/machine.h"

#include <sys/sysctl.h>

#include <array>

namespace stillframe {
namespace {

/// Zero if the system has no such value.
template <class Value>
Value read_sysctl(const char* name) {
  Value value{};
  std::size_t size = sizeof value;
  sysctlbyname(name, &value, &size, nullptr, 0);
  return value;
}

}  // namespace

int allowed_cores() {
  // Level 0 has the performance cores. Macs before macOS 12 have no levels.
  const int fastest = read_sysctl<int>("hw.perflevel0.physicalcpu");
  return fastest > 0 ? fastest : read_sysctl<int>("hw.physicalcpu");
}

AvailableMemory available_memory() {
  // The share that `memory_pressure` reports as free: what is neither wired nor compressed.
  const int free_percent = read_sysctl<int>("kern.memorystatus_level");
  return {read_sysctl<std::int64_t>("hw.memsize") / 100 * free_percent};
}

std::string processor_name() {
  return read_sysctl<std::array<char, 256>>("machdep.cpu.brand_string").data();
}

ArmFeatures arm_features() {
  return {.dotprod = read_sysctl<int>("hw.optional.arm.FEAT_DotProd") != 0,
          .i8mm = read_sysctl<int>("hw.optional.arm.FEAT_I8MM") != 0};
}

}  // namespace stillframe
