#pragma once

#include <array>
#include <span>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

enum class Axis { kTime, kRow, kColumn };

/// A row's place on each `Axis`. Text has the same on all three.
using Position = std::array<int, 3>;

/// The angles of rotary position embedding. Each pair of a head's elements turns with one axis.
class Rope {
 public:
  /// Frequencies fall along the head. `axes` has one for each pair: all kTime for plain RoPE, and
  /// a mix for M-RoPE. A `stretch` slows them all, for a longer context.
  static Rope falling(Platform& platform, float theta, std::span<const Axis> axes,
                      float stretch = 1);
  /// For patches: half of the pairs take all frequencies along the rows, and half along the
  /// columns.
  static Rope axial(Platform& platform, float theta, int head_size);

  /// What Platform::rotate takes, for rows at these positions. All layers of a step share it.
  Tensor operator()(std::span<const Position> positions) const;

 private:
  struct Pair {
    Axis axis;
    float frequency;  ///< Radians for each step along the axis.
  };

  explicit Rope(Platform& platform) : platform_(&platform) {}

  Platform* platform_;
  std::vector<Pair> pairs_;
};

}  // namespace stillframe::nn
