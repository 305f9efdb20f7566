#include "prune/changes.h"

#include <algorithm>
#include <cstdint>

#include "base/error.h"

namespace stillframe {
namespace {

/// Where a square of pixels lies among an image's bytes.
struct Patch {
  std::ptrdiff_t first_byte;
  std::ptrdiff_t stride;  ///< Bytes from one line of the image to the next.
  int side;               ///< In pixels.

  std::ptrdiff_t line_start(int line) const { return first_byte + line * stride; }
  std::ptrdiff_t line_bytes() const { return side * kPixelBytes; }
};

Patch patch_at(Size size, int side, int index) {
  const int columns = size.width / side;
  const std::ptrdiff_t stride = size.width * kPixelBytes;
  return {(index / columns * stride + index % columns * kPixelBytes) * side, stride, side};
}

double mean_squared_difference(const Image& a, const Image& b, const Patch& patch) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    const std::ptrdiff_t start = patch.line_start(line);
    int line_sum = 0;  // Narrow, so that the loop is vectorised well.
    for (std::ptrdiff_t i = start; i < start + patch.line_bytes(); ++i) {
      const int difference = a.rgb[i] - b.rgb[i];
      line_sum += difference * difference;
    }
    sum += line_sum;
  }
  return static_cast<double>(sum) / static_cast<double>(patch.side * patch.line_bytes());
}

void copy_patch(const Image& from, Image& to, const Patch& patch) {
  for (int line = 0; line < patch.side; ++line) {
    const std::ptrdiff_t start = patch.line_start(line);
    std::copy_n(from.rgb.begin() + start, patch.line_bytes(), to.rgb.begin() + start);
  }
}

/// A short slice repeats its last frame, as it does on its way into the encoder.
const Image& frame_at(std::span<const Image> frames, std::size_t index) {
  return frames[std::min(index, frames.size() - 1)];
}

}  // namespace

ChangeDetector::ChangeDetector(int patch_size, double threshold)
    : patch_size_(patch_size), threshold_(threshold) {
  expect(patch_size > 0, "a positive patch size");
  expect(threshold >= 0, "a change threshold of 0 or more");
}

std::vector<bool> ChangeDetector::next(std::span<const Image> frames) {
  expect(!frames.empty(), "a slice to have a frame");
  const bool is_first = reference_.empty();
  if (is_first) reference_.assign(frames.begin(), frames.end());
  const Size size = reference_.front().size;
  expect(frames.size() <= reference_.size(), "no slice to be longer than the first");
  for (const Image& frame : frames) expect(frame.size == size, "frames of one size");

  // Pixels past the last whole patch never reach the encoder.
  const int rows = size.height / patch_size_;
  const int columns = size.width / patch_size_;
  std::vector<bool> changed(static_cast<std::size_t>(rows) * columns, true);
  if (is_first) return changed;

  for (int index = 0; index < rows * columns; ++index) {
    const Patch patch = patch_at(size, patch_size_, index);
    bool differs = false;
    for (std::size_t i = 0; i < reference_.size() && !differs; ++i) {
      differs = mean_squared_difference(frame_at(frames, i), reference_[i], patch) >
                threshold_ * threshold_;
    }
    changed[index] = differs;
    if (differs) refresh(frames, index);
  }
  return changed;
}

void ChangeDetector::refresh(std::span<const Image> frames, int patch) {
  for (std::size_t i = 0; i < reference_.size(); ++i) {
    copy_patch(frame_at(frames, i), reference_[i],
               patch_at(reference_[i].size, patch_size_, patch));
  }
}

std::vector<bool> changed_tokens(const std::vector<bool>& changed_patches, Size patch_grid,
                                 int merge_size) {
  const auto [columns, rows] = patch_grid;
  expect(std::ssize(changed_patches) == rows * columns, "a flag for each patch");
  expect(merge_size > 0 && rows % merge_size == 0 && columns % merge_size == 0,
         "patches to merge into whole tokens");

  const int token_columns = columns / merge_size;
  std::vector<bool> changed(static_cast<std::size_t>(rows / merge_size) * token_columns);
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      if (!changed_patches[row * columns + column]) continue;
      changed[row / merge_size * token_columns + column / merge_size] = true;
    }
  }
  return changed;
}

}  // namespace stillframe
