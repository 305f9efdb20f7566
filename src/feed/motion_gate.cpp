#include "feed/motion_gate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <span>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe::feed {
namespace {

constexpr int kCellSide = 4;  // Pixels of the thumbnail, which are 16 of a 720p frame.

// Differences are in levels of 255.
constexpr float kLeastThreshold = 6;
constexpr float kSwayThreshold = 4;
constexpr float kNoiseFactor = 2.5;
/// A cell that differs by more than this from second to second is taken to move, and not to be
/// noisy.
constexpr float kMostNoise = 6;
/// Gains are ratios of brightnesses, which without this offset would be noise near black.
constexpr float kBrightnessOffset = 8;

/// The light has changed if its gain passes the first from one second to the next, as when a lamp
/// is switched, or the second since the reference, as at dusk.
constexpr float kSuddenGain = 1.12;
constexpr float kLargeGain = 1.5;

/// What covers fewer neighbouring cells is too small for a model to see, or is a codec's speckle.
constexpr int kFewestCells = 3;

// A clock, in shares of the frame.
constexpr double kMargin = 0.15;
constexpr double kLineHeight = 0.09;
constexpr double kTickingWidth = 0.1;  // Of the digits that change every second.
constexpr double kLineReach = 0.35;    // From those to either end of the text.

float median_of(std::vector<float> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

float with_gain(float level, float gain) {
  return std::min((level + kBrightnessOffset) * gain - kBrightnessOffset, 255.0F);
}

using Levels = std::array<float, 3>;

/// One colour of a pixel, and the least and the most that it has among the pixel and its
/// neighbours.
Levels levels_at(const Image& image, int x, int y, int colour) {
  const auto at = [&](int column, int row) -> float {
    return image.rgb[(row * image.size.width + column) * kPixelBytes + colour];
  };
  Levels levels{at(x, y), at(x, y), at(x, y)};
  for (int row = y - 1; row <= y + 1; ++row) {
    for (int column = x - 1; column <= x + 1; ++column) {
      levels[1] = std::min(levels[1], at(column, row));
      levels[2] = std::max(levels[2], at(column, row));
    }
  }
  return levels;
}

bool is_in_cluster(const std::vector<bool>& cells, Size grid, int cell) {
  if (!cells[cell]) return false;
  const int x = cell % grid.width;
  const int y = cell / grid.width;
  int count = 0;
  for (int row = std::max(y - 1, 0); row < std::min(y + 2, grid.height); ++row) {
    for (int column = std::max(x - 1, 0); column < std::min(x + 2, grid.width); ++column) {
      count += cells[row * grid.width + column] ? 1 : 0;
    }
  }
  return count >= kFewestCells;
}

bool exceeds(std::span<const float> gains, float limit) {
  return std::ranges::any_of(gains, [=](float gain) { return gain > limit || gain < 1 / limit; });
}

}  // namespace

MotionGate::MotionGate(const Image& first, double time)
    : grid_{ceil_div(first.size.width, kCellSide), ceil_div(first.size.height, kCellSide)},
      margin_(static_cast<int>(std::lround(kMargin * grid_.height))),
      reference_(measure(first)),
      previous_(reference_),
      previous_time_(time),
      cell_noise_(reference_.means.size()),
      ticks_(reference_.means.size()),
      is_clock_(reference_.means.size()) {}

Change MotionGate::compare(const Image& thumbnail) const {
  const Thumbnail now = measure(thumbnail);
  const Gains gains = gains_between(reference_, now);
  if (exceeds(gains, kLargeGain) || exceeds(gains_between(previous_, now), kSuddenGain)) {
    return {grid_, std::vector(now.means.size(), true), true, false};
  }
  const std::vector<float> errors = errors_between(reference_, now, gains);
  // The noise may have risen just now, or not have been learnt yet.
  const float least = kNoiseFactor * std::min(median_of(errors), kMostNoise);
  std::vector<bool> cells(errors.size());
  for (int cell = 0; cell < std::ssize(cells); ++cell) {
    cells[cell] = errors[cell] > std::max(threshold(cell), least) && !is_clock_[cell] &&
                  exceeds_sway(reference_, now, gains, cell);
  }
  const auto box =
      box_around([&](int cell) { return is_in_cluster(cells, grid_, cell); }, 0, grid_.height);
  return {grid_, std::move(cells), box.has_value(), box && is_line_of_text(*box)};
}

void MotionGate::observe(const Image& thumbnail, double time) {
  constexpr double kTick = 0.9;  // Seconds. It is a little less than a clock's.
  if (time - previous_time_ < kTick) return;
  Thumbnail now = measure(thumbnail);
  const std::vector<float> errors = errors_between(previous_, now, gains_between(previous_, now));
  typical_noise_ = std::min(median_of(errors), kMostNoise);
  for (std::size_t cell = 0; cell < errors.size(); ++cell) {
    const bool has_moved = errors[cell] > std::max(threshold(cell), kNoiseFactor * typical_noise_);
    ticks_[cell] = ticks_[cell] << 1 | (has_moved ? 1 : 0);
    constexpr float kLearningRate = 0.15;
    cell_noise_[cell] += kLearningRate * (std::min(errors[cell], kMostNoise) - cell_noise_[cell]);
  }
  previous_ = std::move(now);
  previous_time_ = time;
  find_clocks();
}

void MotionGate::accept(const Image& thumbnail) { reference_ = measure(thumbnail); }

MotionGate::Thumbnail MotionGate::measure(const Image& image) const {
  const auto [width, height] = image.size;
  expect(ceil_div(width, kCellSide) == grid_.width && ceil_div(height, kCellSide) == grid_.height,
         "thumbnails of one size");
  // The last row and column repeat, so that every cell is whole.
  Thumbnail measured{black_image({kCellSide * grid_.width, kCellSide * grid_.height}), {}};
  const std::ptrdiff_t stride = kPixelBytes * measured.image.size.width;
  measured.means.assign(static_cast<std::size_t>(grid_.width) * grid_.height, {});
  for (int y = 0; y < measured.image.size.height; ++y) {
    std::uint8_t* const row = &measured.image.rgb[y * stride];
    std::copy_n(&image.rgb[kPixelBytes * width * std::min(y, height - 1)], kPixelBytes * width,
                row);
    for (std::ptrdiff_t i = kPixelBytes * width; i < stride; ++i) row[i] = row[i - kPixelBytes];
    for (int x = 0; x < measured.image.size.width; ++x) {
      auto& mean = measured.means[y / kCellSide * grid_.width + x / kCellSide];
      for (int colour = 0; colour < kPixelBytes; ++colour) {
        mean[colour] += row[x * kPixelBytes + colour] * (1.0F / (kCellSide * kCellSide));
      }
    }
  }
  return measured;
}

MotionGate::Gains MotionGate::gains_between(const Thumbnail& before, const Thumbnail& now) {
  // Each cell gives an estimate, and the median ignores the cells whose content changed. Black bars
  // and blown-out sky do not follow the light, so they have no say.
  Gains gains{};
  for (int colour = 0; colour < kPixelBytes; ++colour) {
    std::vector<float> ratios{1};
    ratios.reserve(now.means.size() + 1);
    for (std::size_t cell = 0; cell < now.means.size(); ++cell) {
      const float from = before.means[cell][colour];
      const float to = now.means[cell][colour];
      if (std::max(from, to) < 2 || std::min(from, to) > 250) continue;
      ratios.push_back((to + kBrightnessOffset) / (from + kBrightnessOffset));
    }
    gains[colour] = median_of(std::move(ratios));
  }
  return gains;
}

std::vector<float> MotionGate::errors_between(const Thumbnail& before, const Thumbnail& now,
                                              const Gains& gains) const {
  constexpr int kCellBytes = kCellSide * kPixelBytes;
  const std::size_t stride = static_cast<std::size_t>(grid_.width) * kCellBytes;
  std::vector<float> gain_at(stride);
  for (std::size_t i = 0; i < stride; ++i) gain_at[i] = gains[i % kPixelBytes];

  // A pixel passes if it has followed the light, or stayed as it was like a caption, or lies
  // between.
  std::vector<float> errors;
  errors.reserve(now.means.size());
  std::vector<float> squares(stride);
  for (int y = 0; y < now.image.size.height; ++y) {
    const std::uint8_t* const from = &before.image.rgb[y * stride];
    const std::uint8_t* const to = &now.image.rgb[y * stride];
    for (std::size_t i = 0; i < stride; ++i) {
      const float unlit = from[i];
      const float lit = with_gain(unlit, gain_at[i]);
      const float outside =
          std::max(std::max(to[i] - std::max(lit, unlit), std::min(lit, unlit) - to[i]), 0.0F);
      squares[i] += outside * outside;
    }
    if ((y + 1) % kCellSide != 0) continue;
    for (std::size_t i = 0; i < stride; i += kCellBytes) {
      const float sum = std::reduce(&squares[i], &squares[i] + kCellBytes);
      errors.push_back(std::sqrt(sum / (kCellSide * kCellBytes)));
    }
    std::ranges::fill(squares, 0);
  }
  return errors;
}

// As in Birchfield and Tomasi's measure, a pixel counts only by how far it lies outside the range
// of the other picture's neighbours. It is taken both ways, or a thin thing could vanish unseen.
bool MotionGate::exceeds_sway(const Thumbnail& before, const Thumbnail& now, const Gains& gains,
                              int cell) const {
  const int left = cell % grid_.width * kCellSide;
  const int top = cell / grid_.width * kCellSide;
  const auto [width, height] = now.image.size;
  float sum = 0;
  for (int colour = 0; colour < kPixelBytes; ++colour) {
    const auto lit = [&](Levels levels) {
      for (float& level : levels) level = with_gain(level, gains[colour]);
      return levels;
    };
    // The outermost pixels are left out, as sway brings new things into them.
    for (int y = std::max(top, 1); y < std::min(top + kCellSide, height - 1); ++y) {
      for (int x = std::max(left, 1); x < std::min(left + kCellSide, width - 1); ++x) {
        const auto [was, was_least, was_most] = lit(levels_at(before.image, x, y, colour));
        const auto [is, least, most] = levels_at(now.image, x, y, colour);
        const float outside =
            std::max({is - was_most, was_least - is, was - most, least - was, 0.0F});
        sum += outside * outside;
      }
    }
  }
  return sum > kSwayThreshold * kSwayThreshold * kCellSide * kCellSide * kPixelBytes;
}

float MotionGate::threshold(std::size_t cell) const {
  return std::max(kLeastThreshold, kNoiseFactor * cell_noise_[cell]);
}

std::optional<MotionGate::Box> MotionGate::box_around(const auto& is_set, int top, int end) const {
  std::optional<Box> box;
  for (int y = top; y < end; ++y) {
    for (int x = 0; x < grid_.width; ++x) {
      if (!is_set(y * grid_.width + x)) continue;
      const Box so_far = box.value_or(Box{x, y, x, y});
      box = {std::min(so_far.left, x), so_far.top, std::max(so_far.right, x), y};
    }
  }
  return box;
}

bool MotionGate::is_line_of_text(const Box& box) const {
  const bool is_in_margin = box.bottom < margin_ || box.top >= grid_.height - margin_;
  return is_in_margin && box.bottom - box.top < kLineHeight * grid_.height;
}

void MotionGate::find_clocks() {
  // A cell ticks if it has moved in most of the last eight seconds. Traffic is not that regular,
  // nor does it keep to a few cells.
  const auto ticks = [&](int cell) { return std::popcount(ticks_[cell]) >= 5; };
  is_clock_.assign(is_clock_.size(), false);
  for (const int top : {0, grid_.height - margin_}) {
    const std::optional<Box> box = box_around(ticks, top, top + margin_);
    if (!box || !is_line_of_text(*box) || box->right - box->left > kTickingWidth * grid_.width)
      continue;
    const int reach = static_cast<int>(kLineReach * grid_.width);
    const int left = std::max(box->left - reach, 0);
    const int end = std::min(box->right + reach + 1, grid_.width);
    for (int y = std::max(box->top - 1, 0); y < std::min(box->bottom + 2, grid_.height); ++y) {
      std::fill_n(is_clock_.begin() + y * grid_.width + left, end - left, true);
    }
  }
}

}  // namespace stillframe::feed
