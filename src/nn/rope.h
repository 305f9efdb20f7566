#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

enum class Axis { kTime, kRow, kColumn };

/// A row's place on each `Axis`. Text has the same on all three.
using Position = std::array<int, 3>;

/// Lowers the frequencies of RoPE, so that a model can read a longer context than it was trained
/// on.
struct RopeScaling {
  /// YaRN scales only the pairs that turned few times within the original context.
  struct Yarn {
    int original_context;
    double beta_fast;  ///< A pair that turned more often than this keeps its frequency.
    double beta_slow;  ///< One that turned less often is scaled in full.
    bool truncate;     ///< Whether the ramp between the two starts and ends at whole pairs.
  };

  float factor = 1;  ///< Divides the frequencies.
  std::optional<Yarn> yarn{};
  /// transformers multiplies both queries and keys by this. That is the same as multiplying the
  /// attention scores by its square, which is left to the decoder.
  float attention_factor = 1;

  float score_factor() const { return attention_factor * attention_factor; }
};

/// The angles of rotary position embedding. Each pair of a head's elements turns with one axis.
class Rope {
 public:
  /// For a decoder. `axes` has one for each pair: all kTime for plain RoPE, and a mix for M-RoPE.
  static Rope for_tokens(Platform& platform, float theta, const RopeScaling& scaling,
                         std::span<const Axis> axes);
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
