#pragma once

#include <span>
#include <vector>

#include "media/image.h"
#include "nn/loader.h"

namespace stillframe::qwen {

/// Learned positions on a square grid, which is stretched over a picture of any shape.
class PositionTable {
 public:
  PositionTable(const nn::Loader& loader, int side, int width)
      : side_(side),
        table_(loader.keep(loader.source("weight", {side * side, width}), Precision::kExact)) {}

  /// Appends a row for each of the patches, which are counted row by row.
  void append(Size grid, std::span<const int> patches, std::vector<float>& out) const;

 private:
  int side_;
  MatrixSource table_;  // [side * side, width]
};

}  // namespace stillframe::qwen
