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

/// A patch with a margin around it, from which it can be read at a shift. Past the frame's edges,
/// the last pixel repeats.
class Surroundings {
 public:
  Surroundings(const Image& frame, const Patch& patch)
      : patch_(patch), stride_((patch.side + 2 * kMargin) * kPixelBytes) {
    const auto [width, height] = frame.size;
    const int side = patch.side + 2 * kMargin;
    const int left = patch.left() - kMargin;
    const int first = std::max(left, 0);
    const int end = std::min(left + side, width);
    bytes_.resize(side * stride_);
    auto out = bytes_.begin();
    for (int line = 0; line < side; ++line) {
      const std::ptrdiff_t y = std::clamp(patch.top() - kMargin + line, 0, height - 1);
      const auto copy = [&](int x, int pixels) {
        out = std::copy_n(&frame.rgb[(y * width + x) * kPixelBytes], pixels * kPixelBytes, out);
      };
      for (int x = left; x < first; ++x) copy(0, 1);
      copy(first, end - first);
      for (int x = end; x < left + side; ++x) copy(width - 1, 1);
    }
    shifted_.resize((patch.side - 1) * stride_ + patch.line_bytes());
  }

  /// The root-mean-square difference of the shifted patch from its place in `reference`.
  double difference(Shift shift, const Image& reference) {
    interpolate(shift);
    std::int64_t sum = 0;
    for (int line = 0; line < patch_.side; ++line) {
      sum +=
          squared_difference(shifted_line(line), patch_.line_of(reference, line), std::identity());
    }
    return std::sqrt(static_cast<double>(sum) / static_cast<double>(patch_.bytes()));
  }

  void write(Shift shift, Image& out) {
    interpolate(shift);
    for (int line = 0; line < patch_.side; ++line) {
      std::ranges::copy(shifted_line(line), &out.rgb[patch_.line_start(line)]);
    }
  }

 private:
  /// Bilinear. It runs on through the margins, since one long loop in 16 bits vectorises best.
  void interpolate(Shift shift) {
    const auto [dx, right] = std::div(shift.x + kMargin * kQuarters, kQuarters);
    const auto [dy, down] = std::div(shift.y + kMargin * kQuarters, kQuarters);
    const std::uint8_t* const above = &bytes_[dy * stride_ + dx * kPixelBytes];
    const std::uint8_t* const below = above + stride_;
    const auto mix = [](int first, int second, int quarters) {
      return static_cast<std::uint16_t>((kQuarters - quarters) * first + quarters * second);
    };
    std::uint8_t* const out = shifted_.data();
    for (std::size_t i = 0, count = shifted_.size(); i < count; ++i) {
      const std::uint16_t sixteenths = mix(mix(above[i], above[i + kPixelBytes], right),
                                           mix(below[i], below[i + kPixelBytes], right), down);
      out[i] = static_cast<std::uint8_t>(static_cast<std::uint16_t>(sixteenths + 8) >> 4);
    }
  }

  std::span<const std::uint8_t> shifted_line(int line) const {
    return std::span(shifted_).subspan(line * stride_, patch_.line_bytes());
  }

  Patch patch_;
  std::ptrdiff_t stride_;  // Of both arrays.
  std::vector<std::uint8_t> bytes_;
  std::vector<std::uint8_t> shifted_;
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
  return 2 * reach(std::mem_fn(&Patch::left)) > frame.width &&
         2 * reach(std::mem_fn(&Patch::top)) > frame.height;
}

}  // namespace

std::optional<Image> undo_shake(const Image& frame, const Image& reference, int patch_size,
                                double threshold) {
  expect(frame.size == reference.size, "frames of one size");
  std::vector<Patch> patches((frame.size.width / patch_size) * (frame.size.height / patch_size));
  for (int i = 0; i < std::ssize(patches); ++i) patches[i] = patch_at(frame.size, patch_size, i);
  const auto differs = [&](const Image& image, const Patch& patch) {
    return std::sqrt(mean_squared_difference(image, reference, patch, std::identity())) > threshold;
  };
  std::vector<Patch> differing;
  std::ranges::copy_if(patches, std::back_inserter(differing),
                       std::bind_front(differs, std::cref(frame)));
  if (std::ssize(differing) < kFewestSpared) return std::nullopt;

  std::vector<Surroundings> samples;
  samples.reserve(kSampledPatches);
  for (int i = 0; i < kSampledPatches; ++i) {
    samples.emplace_back(frame, differing[i * differing.size() / kSampledPatches]);
  }
  const Shift shift = find_shift([&](Shift candidate) {
    double cost = 0;
    for (Surroundings& sample : samples) {
      // The cap keeps patches whose content has changed from deciding it.
      cost += std::min(sample.difference(candidate, reference), 4 * threshold);
    }
    return cost;
  });
  if (shift.x == 0 && shift.y == 0) return std::nullopt;

  // Most shifts only fit a moving object, which shows before the whole frame is moved.
  std::vector<Patch> spared;
  std::ranges::copy_if(differing, std::back_inserter(spared), [&](const Patch& patch) {
    return Surroundings(frame, patch).difference(shift, reference) <= threshold;
  });
  if (std::ssize(spared) < kFewestSpared || !are_spread_out(spared, frame.size))
    return std::nullopt;

  Image moved = frame;
  for (const Patch& patch : patches) Surroundings(frame, patch).write(shift, moved);
  const auto still_differing =
      std::ranges::count_if(patches, std::bind_front(differs, std::cref(moved)));
  if (std::ssize(differing) - still_differing < kFewestSpared) return std::nullopt;
  return moved;
}

}  // namespace stillframe
