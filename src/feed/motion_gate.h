#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "media/image.h"

namespace stillframe::feed {

/// Where a thumbnail differs from the last one that was accepted.
struct Change {
  Size grid;
  std::vector<bool> cells;  ///< Row by row. All are set if the light has changed.
  bool is_worth_a_look;
  /// Whether it lies within one line of text near the top or the bottom, where clocks are.
  bool may_be_clock;
};

/// Tells what happens in a scene from what only makes its pixels differ.
///
/// - Sensor noise and the pulse at each keyframe average out in a thumbnail. What is left of them
///   is learnt for each cell, and raises that cell's threshold.
/// - A camera on a pole sways, so an edge may move by a pixel of the thumbnail.
/// - Daylight is followed by a gain for each colour, unless it changes at once or by much.
/// - A burnt-in clock is found by its ticking, and its line is then ignored.
///
/// The reference is the last thumbnail that was accepted, so even the slowest change adds up.
class MotionGate {
 public:
  /// Starts with `first` as its reference. All thumbnails have one size. Times are in seconds.
  MotionGate(const Image& first, double time);

  Change compare(const Image& thumbnail) const;
  /// Learns the noise and the clock from each sample, after it has been compared.
  void observe(const Image& thumbnail, double time);
  void accept(const Image& thumbnail);

  /// The typical root-mean-square difference between two thumbnails of a still scene, of 255.
  float noise() const { return typical_noise_; }

 private:
  using Gains = std::array<float, kPixelBytes>;

  struct Thumbnail {
    Image image;
    std::vector<std::array<float, kPixelBytes>> means;  ///< For each cell and colour.
  };
  /// A rectangle of cells, with both ends included.
  struct Box {
    int left;
    int top;
    int right;
    int bottom;
  };

  Thumbnail measure(const Image& image) const;
  static Gains gains_between(const Thumbnail& before, const Thumbnail& now);
  /// For each cell, the root-mean-square difference that the gains do not explain.
  std::vector<float> errors_between(const Thumbnail& before, const Thumbnail& now,
                                    const Gains& gains) const;
  /// Whether a cell differs by more than a shift of one pixel could explain.
  bool exceeds_sway(const Thumbnail& before, const Thumbnail& now, const Gains& gains,
                    int cell) const;
  float threshold(std::size_t cell) const;
  /// The box around the cells that `is_set`, among the rows from `top` up to `end`.
  std::optional<Box> box_around(const auto& is_set, int top, int end) const;
  bool is_line_of_text(const Box& box) const;
  void find_clocks();

  Size grid_;
  int margin_;  // The rows at the top and at the bottom in which a clock may be.
  Thumbnail reference_;
  Thumbnail previous_;
  double previous_time_;
  std::vector<float> cell_noise_;
  float typical_noise_ = 0;
  std::vector<std::uint8_t> ticks_;  // A bit for each of the last seconds in which a cell moved.
  std::vector<bool> is_clock_;
};

}  // namespace stillframe::feed
