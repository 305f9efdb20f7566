#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "platform/platform.h"

namespace stillframe {

/// A table of token embeddings in the host's memory. It holds float32 for a platform whose compute
/// type is float32, and otherwise bfloat16, which takes half the memory.
class HostEmbeddings final : public EmbeddingTable {
 public:
  static TableFootprint footprint(int vocabulary, int width, DType dtype);

  HostEmbeddings(const MatrixSource& table, DType dtype);

  /// out: [tokens, options.columns]
  void look_up(std::span<const int> tokens, const EmbedOptions& options, float* out) const;

 private:
  int vocabulary_;
  std::size_t width_;
  // One of these two is empty.
  std::vector<float> floats_;
  std::vector<std::uint16_t> bfloats_;
};

}  // namespace stillframe
