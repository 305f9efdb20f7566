#include "heap.h"

#include <bit>
#include <iterator>
#include <stdexcept>
#include <string>

namespace stillframe::ggml {

void Heap::GiveBack::operator()(Chunk* chunk) const {
  auto& gaps = chunk->gaps;
  const auto join_next = [&](auto gap) {
    const auto next = std::next(gap);
    if (next == gaps.end() || gap->first + gap->second != next->first) return;
    gap->second += next->second;
    gaps.erase(next);
  };
  const auto gap = gaps.emplace(offset, bytes).first;
  join_next(gap);
  if (gap != gaps.begin()) join_next(std::prev(gap));
}

ggml_tensor* Heap::Block::hold(ggml_tensor* tensor, std::size_t offset) const {
  ggml_backend_buffer_t buffer = chunk_->buffer.get();
  auto* const base = static_cast<std::byte*>(ggml_backend_buffer_get_base(buffer));
  if (ggml_backend_tensor_alloc(buffer, tensor, base + chunk_.get_deleter().offset + offset) !=
      GGML_STATUS_SUCCESS) {
    throw std::runtime_error("the device could not set up a tensor");
  }
  return tensor;
}

Heap::Block Heap::take(std::size_t bytes) {
  bytes = aligned(bytes);
  // The smallest gap that fits, which leaves the large ones whole.
  Chunk* best = nullptr;
  std::size_t offset = 0;
  std::size_t length = 0;
  for (Chunk& chunk : chunks_) {
    for (const auto [gap_offset, gap_length] : chunk.gaps) {
      if (gap_length < bytes || (best && gap_length >= length)) continue;
      best = &chunk;
      offset = gap_offset;
      length = gap_length;
    }
  }
  if (!best) {
    length = bytes > sizes_.largest_shared ? bytes : sizes_.shared_chunk;
    if (sizes_.leaves_room) length = GGML_PAD(length, std::bit_floor(length) / 4);
    best = &add_chunk(length);
  }
  best->gaps.erase(offset);
  if (length > bytes) best->gaps.emplace(offset + bytes, length - bytes);
  return {*best, offset, bytes};
}

void Heap::trim(std::size_t spare_bytes) {
  chunks_.remove_if([&](const Chunk& chunk) {
    if (!chunk.is_unused()) return false;
    if (chunk.bytes > spare_bytes) return true;
    spare_bytes -= chunk.bytes;
    return false;
  });
}

Heap::Chunk& Heap::add_chunk(std::size_t bytes) {
  ggml_backend_buffer_ptr buffer(ggml_backend_buft_alloc_buffer(type_, bytes));
  if (!buffer) {
    throw std::runtime_error("the device has no room for " + std::to_string(bytes) +
                             " more bytes; is another program using it?");
  }
  return chunks_.emplace_back(Chunk{std::move(buffer), bytes, {{0, bytes}}});
}

}  // namespace stillframe::ggml
