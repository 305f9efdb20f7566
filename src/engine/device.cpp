#include "engine/device.h"

#include "base/machine.h"
#include "platform/cpu/cpu_platform.h"
#include "platform/reference/reference_platform.h"

namespace stillframe {

int thread_count(const EngineOptions& options) {
  constexpr int kMaxThreads = 1024;
  const int threads = options.threads.value_or(allowed_cores());
  if (threads < 1 || threads > kMaxThreads) {
    fail("--threads: must be from 1 to {}, not {}", kMaxThreads, threads);
  }
  return threads;
}

std::unique_ptr<Platform> open_device(const EngineOptions& options) {
  if (options.device == "reference") return make_reference_platform();
  if (options.device != "auto" && options.device != "cpu") {
    fail("--device: there is no '{}'; choose cpu or reference", options.device);
  }
  return make_cpu_platform(
      {.threads = thread_count(options), .int8 = options.quantization == Quantization::kInt8});
}

}  // namespace stillframe
