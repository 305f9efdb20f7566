#include "nn/rope.h"

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <numbers>

namespace stillframe::nn {
namespace {

// Frequencies and angles are float32, as in transformers. At large positions their rounding is big
// enough to matter, and the model was trained with it.
float inverse_frequency(float theta, int index, int count) {
  return 1 / std::pow(theta, static_cast<float>(index) / static_cast<float>(count));
}

/// How much of the scaling YaRN applies to one frequency, from 0 to 1.
float yarn_ramp(const RopeScaling::Yarn& yarn, double theta, int index, int count) {
  const auto pair_that_turns = [&](double times) {
    const double positions_per_radian = yarn.original_context / (2 * std::numbers::pi * times);
    return count * std::log(positions_per_radian) / std::log(theta);
  };
  const double fast = pair_that_turns(yarn.beta_fast);
  const double slow = pair_that_turns(yarn.beta_slow);
  // The upper bound is a head's last element, not its last pair, as in YaRN's own code.
  const double start = std::max(yarn.truncate ? std::floor(fast) : fast, 0.0);
  const double end = std::min(yarn.truncate ? std::ceil(slow) : slow, 2.0 * count - 1);
  const double length = end == start ? 0.001 : end - start;
  return static_cast<float>(std::clamp((index - start) / length, 0.0, 1.0));
}

}  // namespace

Rope Rope::for_tokens(Platform& platform, float theta, const RopeScaling& scaling,
                      std::span<const Axis> axes) {
  Rope rope(platform);
  const int count = static_cast<int>(axes.size());
  for (int i = 0; i < count; ++i) {
    const float unscaled = inverse_frequency(theta, i, count);
    const float share = scaling.yarn ? yarn_ramp(*scaling.yarn, theta, i, count) : 1;
    rope.pairs_.push_back({axes[i], std::lerp(unscaled, unscaled / scaling.factor, share)});
  }
  return rope;
}

Rope Rope::axial(Platform& platform, float theta, int head_size) {
  Rope rope(platform);
  const int count = head_size / 4;
  for (const Axis axis : {Axis::kRow, Axis::kColumn}) {
    for (int i = 0; i < count; ++i)
      rope.pairs_.push_back({axis, inverse_frequency(theta, i, count)});
  }
  return rope;
}

Rope Rope::partial(int turning, int pairs, float gain) const {
  Rope rope = *this;
  rope.pairs_.resize(turning);
  for (Pair& pair : rope.pairs_) pair.gain = gain;
  rope.pairs_.resize(pairs, {Axis::kTime, 0});
  return rope;
}

Tensor Rope::operator()(std::span<const Position> positions) const {
  const int half = static_cast<int>(pairs_.size());
  float
      room[64 * 128];  // On the stack, so that a decode step of up to 64 tokens allocates nothing.
  std::pmr::monotonic_buffer_resource memory(room, sizeof room);
  std::pmr::vector<float> rotations(positions.size() * 2 * half, &memory);
  float* row = rotations.data();
  for (const Position& position : positions) {
    for (int i = 0; i < half; ++i) {
      const int steps = position[static_cast<int>(pairs_[i].axis)];
      const float angle = static_cast<float>(steps) * pairs_[i].inverse_frequency;
      row[i] = pairs_[i].gain * std::cos(angle);
      row[half + i] = pairs_[i].gain * std::sin(angle);
    }
    row += 2 * half;
  }
  return platform_->upload(rotations, 2 * half);
}

std::vector<int> rows_of_heads(std::span<const int> elements, int heads, int stride) {
  std::vector<int> rows;
  for (int head = 0; head < heads; ++head) {
    for (const int element : elements) rows.push_back(head * stride + element);
  }
  return rows;
}

}  // namespace stillframe::nn
