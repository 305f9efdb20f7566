#include "device.h"

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <tuple>

namespace stillframe::ggml {
namespace {

/// At most an eighth of a shared buffer is left over.
constexpr Heap::Sizes kLastingSizes{.shared_chunk = 16 << 20, .largest_shared = 2 << 20};

ggml_backend_ptr start(ggml_backend_dev_t device, int threads) {
  ggml_backend_ptr backend(ggml_backend_dev_init(device, nullptr));
  if (!backend) throw std::runtime_error("ggml could not start it");
  const auto set_threads =
      reinterpret_cast<ggml_backend_set_n_threads_t>(ggml_backend_reg_get_proc_address(
          ggml_backend_dev_backend_reg(device), "ggml_backend_set_n_threads"));
  if (set_threads) set_threads(backend.get(), threads);
  return backend;
}

/// ggml calls every Vulkan device a GPU, so these are known only by their names.
bool is_software(std::string_view description) {
  constexpr std::string_view kRenderers[] = {"llvmpipe", "SwiftShader", "Basic Render Driver"};
  return std::ranges::any_of(kRenderers, [&](std::string_view name) {
    return description.find(name) != std::string_view::npos;
  });
}

/// lavapipe takes many minutes to compile flash attention for a wide head.
int widest_fused_head(ggml_backend_dev_t device) {
  return is_software(ggml_backend_dev_description(device)) ? 64 : std::numeric_limits<int>::max();
}

/// To within a factor of two.
std::int64_t find_max_tensor_bytes(Device& device) {
  constexpr int kRowBytes = 1 << 20;
  std::int64_t rows = 1 << 20;
  const auto gather = [&](ggml_context* context) {
    return ggml_get_rows(
        context, ggml_new_tensor_2d(context, GGML_TYPE_F32, kRowBytes / sizeof(float), rows),
        ggml_new_tensor_1d(context, GGML_TYPE_I32, 1));
  };
  while (rows > 1 && !device.can_run(gather)) rows /= 2;
  return rows * kRowBytes;
}

}  // namespace

ggml_backend_dev_t find_device(ggml_backend_reg_t back_end) {
  if (!back_end) throw std::runtime_error("no driver for it is installed");
  const std::size_t count = ggml_backend_reg_dev_count(back_end);
  if (count == 0) throw std::runtime_error("its driver finds no GPU");
  for (std::size_t i = 0; i < count; ++i) {
    ggml_backend_dev_t device = ggml_backend_reg_dev_get(back_end, i);
    if (ggml_backend_dev_type(device) == GGML_BACKEND_DEVICE_TYPE_GPU) return device;
  }
  return ggml_backend_reg_dev_get(back_end, 0);
}

Device::Device(ggml_backend_dev_t device, const StillframeOpenOptions& options)
    : threads(options.threads),
      quantizes(options.allows_int8 != 0),
      description(std::string(quantizes ? "Q8_0, " : "float16, ") +
                  ggml_backend_dev_description(device) + ", ggml " + ggml_version()),
      backend(start(device, threads)),
      lasting(ggml_backend_dev_buffer_type(device), kLastingSizes),
      graph(backend.get()),
      attention(graph, widest_fused_head(device)),
      max_tensor_bytes(find_max_tensor_bytes(*this)) {}

Device::~Device() {
  // Freeing it would wait for the device again, and throw.
  if (graph.is_lost()) std::ignore = backend.release();
}

std::string_view Device::back_end_name() const {
  return ggml_backend_reg_name(
      ggml_backend_dev_backend_reg(ggml_backend_get_device(backend.get())));
}

void Device::describe(StillframeDeviceInfo& info) const {
  ggml_backend_dev_props properties{};
  ggml_backend_dev_get_props(ggml_backend_get_device(backend.get()), &properties);
  info.description = description.c_str();
  info.numbers = STILLFRAME_BFLOAT16;
  info.max_head_size = std::numeric_limits<std::int32_t>::max();
  info.is_software = is_software(properties.description);
  // An integrated GPU takes the host's memory, which must not be planned twice. Apple's does so
  // too, though ggml does not call it integrated.
  if (properties.type == GGML_BACKEND_DEVICE_TYPE_GPU && back_end_name() != "MTL") {
    info.total_bytes = static_cast<std::int64_t>(properties.memory_total);
    info.free_bytes = static_cast<std::int64_t>(properties.memory_free);
  }
  // Masks, gathered keys and values, the gaps in the heaps, and the back end's own buffers.
  info.scratch_bytes =
      std::min<std::int64_t>(512 << 20, static_cast<std::int64_t>(properties.memory_total / 8));
  info.host_bytes = 256 << 20;               // The driver, the shaders, and a graph's inputs.
  info.max_kv_bytes = 2 * max_tensor_bytes;  // Keys, and values.
}

Heap::Block Device::take_store(std::int64_t bytes) {
  if (bytes > max_tensor_bytes) {
    throw std::runtime_error(
        "a layer's cache of " + std::to_string(bytes) +
        " bytes is more than the device can address; allow fewer sequences, or smaller images");
  }
  return lasting.take(bytes);
}

void Device::trim(std::int64_t spare_bytes) {
  if (!graph.is_empty()) return;
  lasting.trim(0);
  // A small model's workspace is less than the one buffer that it uses in every step.
  graph.workspace().trim(std::max<std::int64_t>(spare_bytes, 32 << 20));
}

}  // namespace stillframe::ggml
