#pragma once

#include <optional>
#include <vector>

#include "models/layout.h"
#include "models/network.h"

namespace stillframe {

/// Runs a tower on one whole slice at a time, so that its workspace does not grow with a clip.
class Encoder {
 public:
  Encoder(const VisionTower& tower, Platform& platform) : tower_(tower), platform_(platform) {}

  /// The slice's rows of the prompt: [tokens, the decoder's row width].
  std::vector<float> encode(std::span<const Image> frames, SliceShape shape);

 private:
  const VisionTower& tower_;
  Platform& platform_;
  std::optional<nn::KvCache> kv_;
  std::vector<int> pages_;  // All of those in `kv_`.
};

}  // namespace stillframe
