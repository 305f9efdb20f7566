#pragma once

#include <span>
#include <vector>

#include "models/layout.h"
#include "models/network.h"

namespace stillframe {

/// Encodes the slices of one video in order, and of each only some patches. The others take part as
/// they were when last encoded: with their keys and values in every layer, and with their output.
///
/// A vision encoder uses some patches of plain background to sum up the whole picture, so their
/// outputs go stale when anything changes, however far away. Those outputs are also the longest. So
/// along with the patches that it is given, this encodes the few whose outputs are longest.
class PatchCache {
 public:
  static std::int64_t bytes_per_page(const VisionEncoder& encoder, const Platform& platform);

  /// How many of a slice's `all` patches are encoded when `given` are given.
  static int count_encoded(int given, int all);

  PatchCache(const VisionEncoder& encoder, Platform& platform, SliceShape shape);

  /// The slice's rows of the prompt, which the next call may write over. `patches` are ascending,
  /// and the first time all of them. It adds the others that it encodes.
  Tensor encode(std::span<const Image> frames, std::vector<int>& patches);

 private:
  void add_longest(std::vector<int>& patches) const;
  void measure(std::span<const int> patches, const Tensor& outputs);
  void project_tokens_over(std::span<const int> patches);

  const VisionEncoder& encoder_;
  Platform& platform_;
  SliceShape shape_;
  std::vector<int> by_token_;
  std::vector<int> token_of_;  // [all patches]
  std::vector<int> pages_;
  nn::KvCache kv_;
  Tensor outputs_;                      // [all patches, the vision encoder's patch width]
  std::vector<float> squared_lengths_;  // Of those.
  Tensor rows_;                         // Of the slice before.
};

}  // namespace stillframe
