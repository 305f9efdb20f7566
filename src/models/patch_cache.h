#pragma once

#include <span>
#include <vector>

#include "models/layout.h"
#include "models/network.h"

namespace stillframe {

/// The state behind video reuse. It encodes the slices of one video in order, and of each only some
/// patches. The others take part as they were when last encoded, through their cached keys and
/// values in every layer and their cached output.
///
/// A ViT stores a summary of the whole picture in a few patches of plain background (the "register"
/// tokens of Darcet et al.), so these go stale when anything changes, however far away. Their
/// outputs have the highest norms, so the patches with the highest norms are encoded again too.
class PatchCache {
 public:
  static std::int64_t bytes_per_page(const VisionEncoder& encoder, const Platform& platform);

  /// How many of a slice's `all` patches are encoded when `given` are asked for.
  static int count_encoded(int given, int all);

  PatchCache(const VisionEncoder& encoder, Platform& platform, SliceShape shape);

  /// Yields the embeddings of all of the slice's tokens, which the next call may overwrite.
  /// `patches` are ascending, and the first time all of them. The high-norm ones are added to it.
  nn::Resumable encode(std::span<const Image> frames, std::vector<int>& patches);

 private:
  void add_high_norm_patches(std::vector<int>& patches) const;
  void record_norms(std::span<const int> patches, const Tensor& outputs);
  /// The tokens that contain any of the patches, ascending.
  std::vector<int> tokens_over(std::span<const int> patches) const;

  const VisionEncoder& encoder_;
  Platform& platform_;
  SliceShape shape_;
  std::vector<int> by_token_;  // See `SliceShape::patches_by_token`.
  std::vector<int> token_of_;  // [patches]
  std::vector<int> pages_;
  nn::KvCache kv_;
  Tensor outputs_;                    // [patches, the encoder's patch width]
  std::vector<float> squared_norms_;  // Of the rows of `outputs_`.
  Tensor embeddings_;                 // [tokens, the decoder's embedding width]
};

}  // namespace stillframe
