#pragma once

#include <ggml-cpp.h>

#include <new>

namespace stillframe::ggml {

/// A context for that many tensors, which leaves their memory to the caller.
inline ggml_context_ptr make_context(std::size_t tensors, std::size_t more_bytes = 0) {
  ggml_context_ptr context(ggml_init({.mem_size = tensors * ggml_tensor_overhead() + more_bytes,
                                      .mem_buffer = nullptr,
                                      .no_alloc = true}));
  if (!context) throw std::bad_alloc();
  return context;
}

}  // namespace stillframe::ggml
