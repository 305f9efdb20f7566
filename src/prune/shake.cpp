#include "prune/shake.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "base/error.h"
#include "prune/patch_pixels.h"

namespace stillframe {
namespace {

constexpr int kQuarters = 4;  // To a pixel.
constexpr int kMargin = 4;    // In pixels. The search reaches a quarter of a pixel less.
constexpr int kSampledPatches = 24;
constexpr int kFewestSpared = 16;  // Patches.

/// In quarters of a pixel.
struct Shift {
  int x;
  int y;
};

/// A frame with its edges repeated, from which patches can be read at a shift.
class ShiftableFrame {
 public:
  explicit ShiftableFrame(const Image& frame)
      : size_(frame.size), stride_((size_.width + 2 * kMargin) * kPixelBytes) {
    bytes_.reserve(stride_ * (size_.height + 2 * kMargin));
    const std::ptrdiff_t line_bytes = size_.width * kPixelBytes;
    for (int y = -kMargin; y < size_.height + kMargin; ++y) {
      const auto line = frame.rgb.begin() + std::clamp(y, 0, size_.height - 1) * line_bytes;
      const auto end = line + line_bytes;
      for (int x = 0; x < kMargin; ++x) bytes_.insert(bytes_.end(), line, line + kPixelBytes);
      bytes_.insert(bytes_.end(), line, end);
      for (int x = 0; x < kMargin; ++x) bytes_.insert(bytes_.end(), end - kPixelBytes, end);
    }
  }

  /// Fills a patch of `out` with what lies `shift` further on, by bilinear interpolation.
  void read(const Patch& patch, Shift shift, Image& out) const {
    const auto [dx, right] = std::div(shift.x + kMargin * kQuarters, kQuarters);
    const auto [dy, down] = std::div(shift.y + kMargin * kQuarters, kQuarters);
    const auto [top, left_byte] = std::div(patch.first_byte, patch.stride);
    for (int line = 0; line < patch.side; ++line) {
      const std::uint8_t* const above =
          &bytes_[(top + line + dy) * stride_ + left_byte + dx * kPixelBytes];
      const std::uint8_t* const below = above + stride_;
      std::uint8_t* const to = &out.rgb[patch.line_start(line)];
      for (std::ptrdiff_t i = 0, count = patch.line_bytes(); i < count; ++i) {
        const int upper = (kQuarters - right) * above[i] + right * above[i + kPixelBytes];
        const int lower = (kQuarters - right) * below[i] + right * below[i + kPixelBytes];
        to[i] = static_cast<std::uint8_t>(((kQuarters - down) * upper + down * lower + 8) >> 4);
      }
    }
  }

 private:
  Size size_;
  std::ptrdiff_t stride_;
  std::vector<std::uint8_t> bytes_;
};

/// Tries the eight shifts around the best so far, at 2 pixels and then at ever smaller distances.
Shift find_shift(const std::function<double(Shift)>& cost_of) {
  Shift best{0, 0};
  double lowest = cost_of(best);
  for (int distance = 2 * kQuarters; distance >= 1; distance /= 2) {
    const Shift centre = best;
    for (int i = 0; i < 9; ++i) {
      const Shift shift{centre.x + (i % 3 - 1) * distance, centre.y + (i / 3 - 1) * distance};
      if (const double cost = cost_of(shift); cost < lowest) {
        best = shift;
        lowest = cost;
      }
    }
  }
  return best;
}

/// Whether they reach over half of the frame's width and of its height, as one object seldom does.
bool are_spread_out(std::span<const Patch> patches, Size frame) {
  const auto reach = [&](const auto& place) {
    const auto [least, most] = std::ranges::minmax(patches, {}, place);
    return place(most) - place(least) + most.side;
  };
  const auto left = [](const Patch& patch) {
    return patch.first_byte % patch.stride / kPixelBytes;
  };
  const auto top = [](const Patch& patch) { return patch.first_byte / patch.stride; };
  return 2 * reach(left) > frame.width && 2 * reach(top) > frame.height;
}

}  // namespace

std::optional<Image> undo_shake(const Image& frame, const Image& reference, int patch_size,
                                double threshold) {
  expect(frame.size == reference.size, "frames of one size");
  std::vector<Patch> patches((frame.size.width / patch_size) * (frame.size.height / patch_size));
  for (int i = 0; i < std::ssize(patches); ++i) patches[i] = patch_at(frame.size, patch_size, i);
  const auto difference = [&](const Image& image, const Patch& patch) {
    return std::sqrt(mean_squared_difference(image, reference, patch, std::identity()));
  };
  std::vector<Patch> differing;
  std::ranges::copy_if(patches, std::back_inserter(differing),
                       [&](const Patch& patch) { return difference(frame, patch) > threshold; });
  if (std::ssize(differing) < kFewestSpared) return std::nullopt;

  const ShiftableFrame source(frame);
  Image moved = frame;
  const Shift shift = find_shift([&](Shift candidate) {
    double cost = 0;
    for (int i = 0; i < kSampledPatches; ++i) {
      const Patch& patch = differing[i * differing.size() / kSampledPatches];
      source.read(patch, candidate, moved);
      // The cap keeps patches whose content has changed from deciding it.
      cost += std::min(difference(moved, patch), 4 * threshold);
    }
    return cost;
  });
  if (shift.x == 0 && shift.y == 0) return std::nullopt;

  for (const Patch& patch : patches) source.read(patch, shift, moved);
  const auto still_differs = [&](const Patch& patch) {
    return difference(moved, patch) > threshold;
  };
  const auto saving = std::ssize(differing) - std::ranges::count_if(patches, still_differs);
  std::vector<Patch> spared;
  std::ranges::remove_copy_if(differing, std::back_inserter(spared), still_differs);
  if (saving < kFewestSpared || !are_spread_out(spared, frame.size)) return std::nullopt;
  return moved;
}

}  // namespace stillframe
