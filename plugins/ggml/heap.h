#pragma once

#include <ggml-cpp.h>

#include <cstddef>
#include <list>
#include <map>
#include <memory>

namespace stillframe::ggml {

/// Hands out blocks of a device's memory, from a few large buffers. Drivers are slow to allocate,
/// and some allow only 4096 buffers.
class Heap {
  struct Chunk {
    ggml_backend_buffer_ptr buffer;
    std::size_t bytes;
    std::map<std::size_t, std::size_t> gaps;  ///< The length of each free stretch, by its offset.

    bool is_unused() const { return !gaps.empty() && gaps.begin()->second == bytes; }
  };

  struct GiveBack {
    std::size_t offset;
    std::size_t bytes;
    void operator()(Chunk* chunk) const;
  };

 public:
  /// A block can be handed out again as soon as it is dropped, even if recorded work still uses it,
  /// since the device does its work in order.
  class Block {
   public:
    Block(Chunk& chunk, std::size_t offset, std::size_t bytes) : chunk_(&chunk, {offset, bytes}) {}

    /// Makes the block the home of `tensor`, from byte `offset` on.
    ggml_tensor* hold(ggml_tensor* tensor, std::size_t offset = 0) const;

   private:
    std::unique_ptr<Chunk, GiveBack> chunk_;
  };

  struct Sizes {
    std::size_t shared_chunk;    ///< Of a buffer that several blocks share.
    std::size_t largest_shared;  ///< A larger block that fits no gap gets a buffer of its own.
    /// Whether that is rounded up, so that it also serves the slightly larger blocks that follow as
    /// a prompt grows.
    bool leaves_room = false;
  };

  Heap(ggml_backend_buffer_type_t type, Sizes sizes) : type_(type), sizes_(sizes) {}

  /// What every block starts at a multiple of, and many kernels need of their operands.
  std::size_t alignment() const { return ggml_backend_buft_get_alignment(type_); }
  std::size_t aligned(std::size_t bytes) const { return GGML_PAD(bytes, alignment()); }
  /// CUDA pads a quantized tensor, and Metal keeps the scratch of some operations after their
  /// result.
  std::size_t bytes_for(const ggml_tensor* tensor) const {
    return aligned(ggml_backend_buft_get_alloc_size(type_, tensor));
  }

  Block take(std::size_t bytes);
  /// Frees unused buffers, but for `spare_bytes` of them. No recorded work may be waiting.
  void trim(std::size_t spare_bytes);

 private:
  Chunk& add_chunk(std::size_t bytes);

  ggml_backend_buffer_type_t type_;
  Sizes sizes_;
  std::list<Chunk> chunks_;
};

}  // namespace stillframe::ggml
