#pragma once

#include <algorithm>

#include "media/image.h"
#include "platform/operations.h"

namespace stillframe::qwen {

/// Orders a slice's patches window by window, which makes the keys of each window one range.
/// Windows at the right and bottom edges are as large as the grid leaves them.
struct Windows {
  struct Place {
    int index;
    KeyRange window;
  };

  Size grid;
  int size;  ///< Patches to a side.

  /// `patch` is counted row by row.
  Place place(int patch) const {
    const int row = patch / grid.width;
    const int column = patch % grid.width;
    const int top = row - row % size;
    const int left = column - column % size;
    const int height = std::min(size, grid.height - top);
    const int width = std::min(size, grid.width - left);
    const int first = top * grid.width + left * height;
    return {first + (row - top) * width + column - left, {first, first + height * width - 1}};
  }
};

}  // namespace stillframe::qwen
