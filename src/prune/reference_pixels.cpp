#include "prune/reference_pixels.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "prune/patch_pixels.h"

namespace stillframe {
namespace {

double mean_of(const Image& image, const Patch& patch) {
  std::int64_t sum = 0;
  for (int line = 0; line < patch.side; ++line) {
    const auto bytes = patch.line_of(image, line);
    sum += std::accumulate(bytes.begin(), bytes.end(), 0);
  }
  return static_cast<double>(sum) / static_cast<double>(patch.bytes());
}

double variance_of(const Image& image, const Patch& patch) {
  std::array<std::int64_t, kPixelBytes> sums{};
  std::int64_t squares = 0;
  for (int line = 0; line < patch.side; ++line) {
    const auto bytes = patch.line_of(image, line);
    squares += std::inner_product(bytes.begin(), bytes.end(), bytes.begin(), 0);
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
    std::ranges::copy(patch.line_of(from, line), &to.rgb[patch.line_start(line)]);
  }
}

}  // namespace

MeasuredSlice::MeasuredSlice(std::span<const Image> slice_frames, int slice_depth, int patch_side)
    : frames(slice_frames), depth(slice_depth), patch_size(patch_side) {
  expect(!frames.empty() && std::ssize(frames) <= depth, "a slice of 1 to `depth` frames");
  const Size size = frames.front().size;
  for (const Image& image : frames) expect(image.size == size, "frames of one size");
  grid = {size.width / patch_size, size.height / patch_size};

  // Exposure is a ratio of brightnesses, which without this offset would be noise near black.
  constexpr double kBrightnessOffset = 8;
  brightness.assign(patches(), kBrightnessOffset);
  for (int patch = 0; patch < patches(); ++patch) {
    for (int i = 0; i < depth; ++i) {
      brightness[patch] += mean_of(frame(i), patch_at(size, patch_size, patch)) / depth;
    }
  }
}

const Image& MeasuredSlice::frame(int index) const {
  return frames[std::min<std::size_t>(index, frames.size() - 1)];
}

double MeasuredSlice::detail() const {
  double sum = 0;
  for (const Image& image : frames) {
    for (int patch = 0; patch < patches(); ++patch) {
      sum += variance_of(image, patch_at(image.size, patch_size, patch));
    }
  }
  return sum / patches() / static_cast<double>(frames.size());
}

ReferencePixels::ReferencePixels(const MeasuredSlice& first, double threshold)
    : threshold_(threshold), frames_(first.frames.begin(), first.frames.end()) {
  for (const double brightness : first.brightness) {
    sources_.push_back({slice_, brightness, exposure_});
  }
}

void ReferencePixels::advance(const MeasuredSlice& slice) {
  expect(slice.frames.front().size == frames_.front().size, "slices of one size");
  ++slice_;
  // Each patch gives an estimate, and the median ignores the patches whose content changed.
  std::vector<double> estimates(sources_.size());
  std::ranges::transform(slice.brightness, sources_, estimates.begin(),
                         [](double brightness, const Source& source) {
                           return brightness / source.brightness * source.exposure;
                         });
  const auto median = estimates.begin() + std::ssize(estimates) / 2;
  std::ranges::nth_element(estimates, median);
  exposure_ = *median;
}

bool ReferencePixels::differs_from(const MeasuredSlice& slice, int patch,
                                   const auto& expected) const {
  const Patch place = patch_at(frames_.front().size, slice.patch_size, patch);
  for (int i = 0; i < slice.depth; ++i) {
    const double error = mean_squared_difference(slice.frame(i), frames_[i], place, expected);
    if (error > threshold_ * threshold_) return true;
  }
  return false;
}

bool ReferencePixels::differs(const MeasuredSlice& slice, int patch) const {
  return differs_from(slice, patch, std::identity());
}

bool ReferencePixels::differs_at_new_exposure(const MeasuredSlice& slice, int patch) const {
  const auto gain = static_cast<float>(std::clamp(exposure_ / sources_[patch].exposure, 0.9, 1.1));
  return differs_from(slice, patch, [gain](int value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is a call.
    return std::min(static_cast<int>(value * gain + 0.5F), UINT8_MAX);
  });
}

void ReferencePixels::update(const MeasuredSlice& slice, int patch) {
  const Patch place = patch_at(frames_.front().size, slice.patch_size, patch);
  for (int i = 0; i < slice.depth; ++i) copy_patch(slice.frame(i), frames_[i], place);
  sources_[patch] = {slice_, slice.brightness[patch], exposure_};
}

}  // namespace stillframe
