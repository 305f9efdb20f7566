// Stands between the plugin and ggml. In the folder that GGML_SPY names, it lists the calls in the
// file "calls", and makes the device fail while there is a file "lost" or "full".

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "original.h"

namespace {

constexpr const char* kGgml = "libggml-base.so.0";

bool was_lost = false;

void note(const char* call, std::size_t bytes) {
  if (const char* const folder = std::getenv("GGML_SPY")) {
    std::ofstream(std::filesystem::path(folder) / "calls", std::ios::app)
        << call << ' ' << bytes << '\n';
  }
}

bool is_set(const char* fault) {
  const char* const folder = std::getenv("GGML_SPY");
  return folder && exists(std::filesystem::path(folder) / fault);
}

}  // namespace

extern "C" {

int ggml_backend_graph_compute(void* backend, void* graph) {
  note("graph", 0);
  was_lost = was_lost || is_set("lost");
  if (is_set("lost")) throw std::runtime_error("ErrorDeviceLost");  // As ggml's Vulkan code does.
  return original<decltype(ggml_backend_graph_compute)>(kGgml, __func__)(backend, graph);
}

void ggml_backend_free(void* backend) {
  if (was_lost) throw std::runtime_error("ErrorDeviceLost");
  original<decltype(ggml_backend_free)>(kGgml, __func__)(backend);
}

void ggml_backend_tensor_get(const void* tensor, void* data, std::size_t offset,
                             std::size_t bytes) {
  note("download", bytes);
  original<decltype(ggml_backend_tensor_get)>(kGgml, __func__)(tensor, data, offset, bytes);
}

void ggml_backend_tensor_set(void* tensor, const void* data, std::size_t offset,
                             std::size_t bytes) {
  note("upload", bytes);
  original<decltype(ggml_backend_tensor_set)>(kGgml, __func__)(tensor, data, offset, bytes);
}

void* ggml_backend_buft_alloc_buffer(void* type, std::size_t bytes) {
  note("allocate", bytes);
  if (is_set("full")) return nullptr;
  return original<decltype(ggml_backend_buft_alloc_buffer)>(kGgml, __func__)(type, bytes);
}

}  // extern "C"
