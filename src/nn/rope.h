#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

enum class Axis { kTime, kRow, kColumn };

/// A token's position id on each `Axis`, as in M-RoPE. Text has the same on all three.
using Position = std::array<int, 3>;

/// Lowers the frequencies of RoPE, so that a model can read a longer context than it was trained
/// on.
struct RopeScaling {
  /// YaRN scales only the low frequencies: those that make few turns within the original context.
  struct Yarn {
    int original_context;
    double beta_fast;  ///< A frequency that makes more turns than this is not scaled.
    double beta_slow;  ///< One that makes fewer is scaled in full.
    bool truncate;     ///< Whether the ramp between the two starts and ends at whole pairs.
  };

  float factor = 1;  ///< Divides the frequencies.
  std::optional<Yarn> yarn{};
  /// transformers multiplies both queries and keys by this. That is the same as multiplying the
  /// attention scores by its square, which is left to the decoder.
  float attention_factor = 1;

  float score_factor() const { return attention_factor * attention_factor; }
};

/// Makes the cosines and sines of rotary position embedding (RoPE). Each pair of a head's elements
/// has an inverse frequency, and takes its position from one axis.
class Rope {
 public:
  /// For a decoder. `axes` has one for each pair: all kTime for plain RoPE, and a mix for M-RoPE.
  static Rope for_tokens(Platform& platform, float theta, const RopeScaling& scaling,
                         std::span<const Axis> axes);
  /// 2-D RoPE for a vision encoder: half of the pairs follow a patch's row, and half its column.
  static Rope axial(Platform& platform, float theta, int head_size);

  /// Partial RoPE: the first `turning` of these pairs, and then pairs that stand still, up to
  /// `pairs`. Those that turn are also multiplied by `gain`.
  Rope partial(int turning, int pairs, float gain = 1) const;

  /// The `rotations` of `Platform::rope`, for tokens at these positions. All layers of a step share
  /// it.
  Tensor operator()(std::span<const Position> positions) const;

 private:
  struct Pair {
    Axis axis;
    float inverse_frequency;  ///< Radians for each step along the axis.
    float gain = 1;
  };

  explicit Rope(Platform& platform) : platform_(&platform) {}

  Platform* platform_;
  std::vector<Pair> pairs_;
};

/// `Platform::rope` pairs element i of a head with element i + size / 2. A model that pairs others
/// has the elements of its queries and keys reordered as it loads, which leaves their products as
/// they were. This gives the rows of `heads` heads, each `stride` long, in the order `elements`.
std::vector<int> rows_of_heads(std::span<const int> elements, int heads, int stride);

}  // namespace stillframe::nn
