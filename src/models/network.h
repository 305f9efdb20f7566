#pragma once

// A model with its weights on a platform.

#include <memory>
#include <span>

#include "base/numbers.h"
#include "media/image.h"
#include "nn/batch.h"
#include "nn/kv_cache.h"
#include "nn/resumable.h"
#include "nn/rope.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Some or all patches of one slice. A slice is an image, tile, frame or pair of frames whose
/// patches attend only to each other.
struct SlicePatches {
  std::span<const Image> frames;  ///< If they are fewer than a patch is deep, the last repeats.
  std::span<const int> patches;   ///< Numbered row by row.
  std::span<const int> pages;     ///< For the keys and values of the whole slice: see `pages_for`.
};

/// The vision encoder (a ViT), with the projector that maps its features to token embeddings.
class VisionEncoder {
 public:
  virtual ~VisionEncoder() = default;

  virtual nn::KvLayout kv_layout() const = 0;
  /// The width of the features that `encode` yields.
  virtual int patch_width() const = 0;
  /// How many class and register tokens it adds to each slice.
  virtual int class_tokens() const { return 0; }
  int pages_for(int patches) const { return ceil_div(patches + class_tokens(), kPageSize); }

  /// Yields the features of the given patches: [patches, patch_width]. Patches that are left out
  /// take part through their keys and values in `kv`, which is how reuse works.
  virtual nn::Resumable encode(std::span<const SlicePatches> slices,
                               const nn::KvCache& kv) const = 0;

  /// Turns features into embeddings: [tokens, the decoder's embedding width]. `by_token` lists the
  /// rows of `patches` that make up each token in turn, as `SliceShape::patches_by_token` does.
  virtual nn::Resumable project(Tensor patches, std::span<const int> by_token) const = 0;
};

/// The input of one forward pass: the tokens of all its sequences, packed together.
struct DecoderStep {
  static constexpr TokenId kMedia = -1;

  Tensor rows;  ///< The input embeddings: [tokens, embedding_width].
  std::span<const nn::Position> positions;
  const nn::Batch& batch;
  std::span<const int> output_rows;   ///< The tokens whose logits are wanted, ascending.
  std::span<const TokenId> tokens{};  ///< Each token's id, or kMedia.
};

/// The language model.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// The width of an input embedding: the hidden size, times one more than the DeepStack levels.
  virtual int embedding_width() const = 0;
  virtual int vocabulary() const = 0;
  virtual nn::KvLayout kv_layout() const = 0;
  /// If the tokens of a slice attend to each other bidirectionally, as in Gemma, the most tokens
  /// that a slice has. Otherwise 0.
  virtual int bidirectional_tokens() const { return 0; }

  /// [tokens, embedding_width]. There must be at least one token.
  virtual Tensor embed(std::span<const TokenId> tokens) const = 0;

  /// The logits, [output_rows, vocabulary], or an empty tensor if none are wanted.
  virtual Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const = 0;
};

struct Network {
  std::unique_ptr<const VisionEncoder> encoder;
  std::unique_ptr<const Decoder> decoder;
};

}  // namespace stillframe
