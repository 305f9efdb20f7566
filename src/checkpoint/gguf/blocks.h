#pragma once

// ggml's types of tensor. A quantized row is a run of blocks, each with its own scales.

#include <cstdint>
#include <functional>
#include <span>
#include <string>

#include "base/matrix_source.h"

namespace stillframe::gguf {

struct TensorType {
  int block_size;  ///< In weights.
  int block_bytes;
  /// One of these two is set. The first is for floats, and the second decodes one block.
  void (*widen)(std::span<const std::uint8_t> bytes, std::span<float> out);
  void (*decode)(const std::uint8_t* block, std::uint8_t* levels, GridScale* scales) = nullptr;
  int group_size = 0;  ///< The weights that share a scale.
  int bits = 0;        ///< Of the levels.
};

/// Null for a type that is not supported.
const TensorType* find_type(std::uint32_t number);
std::string type_name(std::uint32_t number);

/// `read` fills its span from that many bytes into the tensor.
MatrixSource matrix_of_blocks(
    const TensorType& type, int rows, int columns,
    std::function<void(std::int64_t first, std::span<std::byte> out)> read);

}  // namespace stillframe::gguf
