#include "prune/changes.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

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

double mean_of(const Image& image, const Patch& patch) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    const auto start = image.rgb.begin() + patch.line_start(line);
    sum += std::accumulate(start, start + patch.line_bytes(), 0);
  }
  return static_cast<double>(sum) / static_cast<double>(patch.side * patch.line_bytes());
}

/// Between `now` and what `expected` makes of each level of `before`.
double mean_squared_difference(const Image& now, const Image& before, const Patch& patch,
                               const auto& expected) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    const std::ptrdiff_t start = patch.line_start(line);
    int line_sum = 0;  // Narrow, so that the loop is vectorised well.
    for (std::ptrdiff_t i = start; i < start + patch.line_bytes(); ++i) {
      const auto difference = static_cast<std::int16_t>(now.rgb[i] - expected(before.rgb[i]));
      line_sum += difference * difference;
    }
    sum += line_sum;
  }
  return static_cast<double>(sum) / static_cast<double>(patch.side * patch.line_bytes());
}

double variance_of(const Image& image, const Patch& patch) {
  std::array<std::int64_t, kPixelBytes> sums{};
  std::int64_t squares = 0;
  for (int line = 0; line < patch.side; ++line) {
    const std::uint8_t* const bytes = &image.rgb[patch.line_start(line)];
    squares += std::inner_product(bytes, bytes + patch.line_bytes(), bytes, 0);
    for (int x = 0; x < patch.side; ++x) {
      for (int channel = 0; channel < kPixelBytes; ++channel)
        sums[channel] += bytes[x * kPixelBytes + channel];
    }
  }
  const double pixels = patch.side * patch.side;
  const auto squared_sums =
      std::inner_product(sums.begin(), sums.end(), sums.begin(), std::int64_t{0});
  return (squares - squared_sums / pixels) / pixels / kPixelBytes;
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
  const int patches = (size.height / patch_size_) * (size.width / patch_size_);
  // Added to each level, since a ratio of near-blacks means nothing.
  constexpr double kDimmest = 8;
  levels_.assign(patches, kDimmest);
  for (int patch = 0; patch < patches; ++patch) {
    for (std::size_t i = 0; i < reference_.size(); ++i) {
      levels_[patch] += mean_of(frame_at(frames, i), patch_at(size, patch_size_, patch)) /
                        static_cast<double>(reference_.size());
    }
  }
  std::vector<bool> changed(patches, true);
  if (is_first) {
    for (const double level : levels_) lights_.push_back({level, exposure_});
    return changed;
  }

  exposure_ = estimate_exposure();
  for (int patch = 0; patch < patches; ++patch) {
    const auto gain = static_cast<float>(std::clamp(exposure_ / lights_[patch].exposure, 0.9, 1.1));
    changed[patch] = differs(frames, patch, gain);
    if (changed[patch]) refresh(frames, patch);
  }
  return changed;
}

double ChangeDetector::estimate_exposure() const {
  std::vector<double> votes(levels_.size());
  std::ranges::transform(levels_, lights_, votes.begin(), [](double level, const Light& light) {
    return level / light.level * light.exposure;
  });
  const auto median = votes.begin() + std::ssize(votes) / 2;
  std::ranges::nth_element(votes, median);
  return *median;
}

bool ChangeDetector::differs(std::span<const Image> frames, int patch, float gain) const {
  const Patch place = patch_at(reference_.front().size, patch_size_, patch);
  const auto differs_from = [&](const auto& expected) {
    for (std::size_t i = 0; i < reference_.size(); ++i) {
      const double error =
          mean_squared_difference(frame_at(frames, i), reference_[i], place, expected);
      if (error > threshold_ * threshold_) return true;
    }
    return false;
  };
  const auto exposed = [gain](int level) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is a call.
    return std::min(static_cast<int>(level * gain + 0.5F), UINT8_MAX);
  };
  return differs_from(std::identity()) && differs_from(exposed);
}

void ChangeDetector::refresh(std::span<const Image> frames, int patch) {
  for (std::size_t i = 0; i < reference_.size(); ++i) {
    copy_patch(frame_at(frames, i), reference_[i],
               patch_at(reference_[i].size, patch_size_, patch));
  }
  lights_[patch] = {levels_[patch], exposure_};
}

double detail_of(std::span<const Image> frames, int patch_size) {
  const Size size = frames.front().size;
  const int patches = (size.height / patch_size) * (size.width / patch_size);
  double sum = 0;
  for (const Image& frame : frames) {
    for (int patch = 0; patch < patches; ++patch)
      sum += variance_of(frame, patch_at(size, patch_size, patch));
  }
  return sum / patches / static_cast<double>(frames.size());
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
