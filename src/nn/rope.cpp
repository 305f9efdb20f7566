#include "nn/rope.h"

#include <cmath>
#include <memory_resource>

namespace stillframe::nn {
namespace {

// Everything is float32, as in training: far into a prompt, an angle's rounding is part of it.
float frequency(float theta, int index, int count) {
  return 1 / std::pow(theta, static_cast<float>(index) / static_cast<float>(count));
}

}  // namespace

Rope Rope::falling(Platform& platform, float theta, std::span<const Axis> axes, float stretch) {
  Rope rope(platform);
  const int count = static_cast<int>(axes.size());
  for (int i = 0; i < count; ++i) {
    rope.pairs_.push_back({axes[i], frequency(theta, i, count) / stretch});
  }
  return rope;
}

Rope Rope::axial(Platform& platform, float theta, int head_size) {
  Rope rope(platform);
  const int count = head_size / 4;
  for (const Axis axis : {Axis::kRow, Axis::kColumn}) {
    for (int i = 0; i < count; ++i) rope.pairs_.push_back({axis, frequency(theta, i, count)});
  }
  return rope;
}

Tensor Rope::operator()(std::span<const Position> positions) const {
  const int half = static_cast<int>(pairs_.size());
  float room[64 * 128];  // Enough that a step of generation allocates nothing.
  std::pmr::monotonic_buffer_resource memory(room, sizeof room);
  std::pmr::vector<float> rotations(positions.size() * 2 * half, &memory);
  float* row = rotations.data();
  for (const Position& position : positions) {
    for (int i = 0; i < half; ++i) {
      const int steps = position[static_cast<int>(pairs_[i].axis)];
      const float angle = static_cast<float>(steps) * pairs_[i].frequency;
      row[i] = std::cos(angle);
      row[half + i] = std::sin(angle);
    }
    row += 2 * half;
  }
  return platform_->upload(rotations, 2 * half);
}

}  // namespace stillframe::nn
