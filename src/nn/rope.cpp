#include "nn/rope.h"

#include <cmath>

namespace stillframe::nn {

// Everything is float32, as in training: far into a prompt, an angle's rounding is part of it.

Rope::Rope(Platform& platform, int head_size, float theta) : platform_(&platform) {
  for (int i = 0; i < head_size; i += 2) {
    frequencies_.push_back(1 / std::pow(theta, static_cast<float>(i) / head_size));
  }
}

Tensor Rope::operator()(std::span<const int> positions) const {
  const int half = static_cast<int>(frequencies_.size());
  std::vector<float> rotations(positions.size() * 2 * half);
  float* row = rotations.data();
  for (const int position : positions) {
    for (int i = 0; i < half; ++i) {
      const float angle = static_cast<float>(position) * frequencies_[i];
      row[i] = std::cos(angle);
      row[half + i] = std::sin(angle);
    }
    row += 2 * half;
  }
  return platform_->upload(rotations, 2 * half);
}

}  // namespace stillframe::nn
