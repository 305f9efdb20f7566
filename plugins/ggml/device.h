#pragma once

#include <string>
#include <string_view>

#include "attention.h"
#include "graph.h"
#include "stillframe/plugin.h"

namespace stillframe::ggml {

/// The back end's first discrete GPU, or else its first device. Throws if it has none.
ggml_backend_dev_t find_device(ggml_backend_reg_t back_end);

struct Device {
  Device(ggml_backend_dev_t device, const StillframeOpenOptions& options);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  std::string_view back_end_name() const;

  /// Asks the back end about the node that `build` makes from tensors without memory.
  bool can_run(const auto& build) {
    ggml_reset(trials.get());
    return graph.supports(build(trials.get()));
  }

  void describe(StillframeDeviceInfo& info) const;
  /// Lasting memory for one tensor, which the device must be able to address as a whole.
  Heap::Block take_store(std::int64_t bytes);
  /// Gives idle memory back to the driver, but for `spare_bytes` of the workspace.
  void trim(std::int64_t spare_bytes);

  int threads;
  bool quantizes;
  std::string description;
  ggml_backend_ptr backend;
  Heap lasting;  ///< Weights, caches and kept embeddings.
  Graph graph;
  Attention attention;
  ggml_context_ptr trials = make_context(16);
  std::int64_t max_tensor_bytes;  ///< Vulkan's may be as low as 128 MiB.
};

}  // namespace stillframe::ggml
