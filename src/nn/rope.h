#pragma once

#include <span>
#include <vector>

#include "platform/platform.h"

namespace stillframe::nn {

/// The angles of rotary position embedding.
class Rope {
 public:
  Rope(Platform& platform, int head_size, float theta);

  /// What Platform::rotate takes, for rows at these positions. All layers of a step share it.
  Tensor operator()(std::span<const int> positions) const;

 private:
  Platform* platform_;
  std::vector<float> frequencies_;  // Radians for each position: [head_size / 2]
};

}  // namespace stillframe::nn
