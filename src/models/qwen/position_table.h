#pragma once

#include <span>
#include <vector>

#include "media/image.h"
#include "nn/loader.h"

namespace stillframe::qwen {

/// Qwen3-VL's learned position embeddings (`pos_embed`): a square table that is interpolated
/// bilinearly to each picture's patch grid.
class PositionTable {
 public:
  PositionTable(const nn::Loader& loader, int side, int width)
      : side_(side), table_(loader.copy_to_host(loader.source("weight", {side * side, width}))) {}

  /// Appends the embedding of each of `patches`, which are numbered row by row in `grid`.
  void append(Size grid, std::span<const int> patches, std::vector<float>& out) const;

 private:
  int side_;
  MatrixSource table_;  // [side * side, width]
};

}  // namespace stillframe::qwen
