// Debian 12's lavapipe (Mesa 22.3) follows every descriptor of a set that is bound, even one that
// the shader does not use. ggml leaves such descriptors pointing at buffers that it has destroyed,
// as Vulkan allows, and the driver then crashes now and then. So buffers here are destroyed only
// with their device. Their memory is still freed at once.

#include <cstring>
#include <map>
#include <mutex>

#include "original.h"

namespace {

using DestroyBuffer = void(void* device, void* buffer, const void* allocator);
using DestroyDevice = void(void* device, const void* allocator);

DestroyBuffer* destroy_buffer = nullptr;
DestroyDevice* destroy_device = nullptr;

struct Spared {
  std::mutex mutex;
  std::multimap<void*, void*> buffers;  // By their device.
};

/// Never destroyed, since ggml closes its devices as the process exits.
Spared& spared() {
  static auto* const all = new Spared;
  return *all;
}

void spare_buffer(void* device, void* buffer, const void* /*allocator*/) {
  const std::scoped_lock lock(spared().mutex);
  spared().buffers.emplace(device, buffer);
}

void destroy_with_buffers(void* device, const void* allocator) {
  const std::scoped_lock lock(spared().mutex);
  while (const auto entry = spared().buffers.extract(device))
    destroy_buffer(device, entry.mapped(), nullptr);
  destroy_device(device, allocator);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void* vkGetInstanceProcAddr(void* instance, const char* name) {
  void* const function =
      original<decltype(vkGetInstanceProcAddr)>("libvulkan.so.1", __func__)(instance, name);
  if (function && std::strcmp(name, "vkDestroyBuffer") == 0) {
    destroy_buffer = reinterpret_cast<DestroyBuffer*>(function);
    return reinterpret_cast<void*>(spare_buffer);
  }
  if (function && std::strcmp(name, "vkDestroyDevice") == 0) {
    destroy_device = reinterpret_cast<DestroyDevice*>(function);
    return reinterpret_cast<void*>(destroy_with_buffers);
  }
  return function;
}
