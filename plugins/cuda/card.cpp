#include "card.h"

#include "check.h"

namespace stillframe::cuda {
namespace {

using std::to_string;

constexpr int kOldestMajor = 8;  // The first with bfloat16 tensor cores, and cp.async.
constexpr int kNewestCompiledMajor = 9;

/// Versions are 1000 * major + 10 * minor.
std::string spell(int version) {
  return to_string(version / 1000) + "." + to_string(version % 1000 / 10);
}

void require_driver(int needed) {
  int version = 0;
  check(cudaDriverGetVersion(&version), "ask the driver for its version");
  if (version == 0) throw std::runtime_error("no NVIDIA driver is installed");
  if (version < needed) {
    throw std::runtime_error("the NVIDIA driver is for CUDA " + spell(version) +
                             ", and this plugin needs CUDA " + spell(needed) +
                             "; update the driver, or build with an older toolkit");
  }
}

}  // namespace

Card find_card() {
  require_driver(CUDART_VERSION / 1000 * 1000);  // Any minor version will do.
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice) throw std::runtime_error("the NVIDIA driver finds no card");
  check(status, "count the cards");

  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, kCardIndex), "read the card's properties");
  const std::string name = properties.name;
  if (properties.major < kOldestMajor) {
    throw std::runtime_error(name + " has compute capability " + to_string(properties.major) + "." +
                             to_string(properties.minor) + ", and this plugin needs " +
                             to_string(kOldestMajor) + ".0 or more");
  }
  // A driver cannot compile the PTX of a later toolkit.
  if (properties.major > kNewestCompiledMajor) require_driver(CUDART_VERSION);
  if (properties.memoryPoolsSupported == 0) {
    throw std::runtime_error(name + " is set up without CUDA's stream-ordered memory");
  }
  return {name, properties.major, properties.multiProcessorCount,
          static_cast<int>(properties.sharedMemPerMultiprocessor)};
}

}  // namespace stillframe::cuda
