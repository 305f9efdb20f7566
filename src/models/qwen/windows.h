#pragma once

#include <algorithm>

#include "media/image.h"
#include "platform/operations.h"

namespace stillframe::qwen {

/// Qwen2.5-VL's window attention. Patches are reordered window by window, so that the keys of each
/// window are one contiguous range. Windows at the right and bottom edges may be smaller.
struct Windows {
  struct Place {
    int index;        ///< The patch's index in window order.
    KeyRange window;  ///< The patches that it attends to, in the same order.
  };

  Size grid;
  int size;  ///< The side of a window, in patches.

  /// `patch` is numbered row by row.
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
