#pragma once

// A model with its weights on a platform.

#include <memory>
#include <span>

#include "base/numbers.h"
#include "media/image.h"
#include "nn/batch.h"
#include "nn/kv_cache.h"
#include "nn/rope.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Some or all patches of one slice: an image, tile, frame or pair of frames that attends to no
/// other.
struct SlicePatches {
  std::span<const Image> frames;  ///< If they are fewer than a patch is deep, the last repeats.
  std::span<const int> patches;   ///< Counted row by row.
  std::span<const int> pages;     ///< For the keys and values of the whole slice: see `pages_for`.
};

class VisionEncoder {
 public:
  virtual ~VisionEncoder() = default;

  virtual nn::KvLayout kv_layout() const = 0;
  /// Of the rows that `encode` gives.
  virtual int patch_width() const = 0;
  /// Rows of its own that it adds to each slice, and that stand for no patch.
  virtual int class_tokens() const { return 0; }
  int pages_for(int patches) const { return ceil_div(patches + class_tokens(), kPageSize); }

  /// One row for each given patch. The patches that are left out take part through what `kv` holds
  /// of them, so a full encode is just the case of all patches.
  virtual Tensor encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const = 0;

  /// Turns the rows of one slice's patches into rows of the prompt: [tokens, the decoder's row
  /// width]. `by_token` is `SliceShape::patches_by_token`, or the part of it for some tokens.
  virtual Tensor project(const Tensor& patches, std::span<const int> by_token) const = 0;
};

/// The input of one forward pass: the tokens of all its sequences, packed together.
struct DecoderStep {
  Tensor rows;  ///< The input embeddings: [tokens, row_width].
  std::span<const nn::Position> positions;
  const nn::Batch& batch;
  std::span<const int> output_rows;  ///< The tokens whose logits are wanted.
};

/// The language model.
class Decoder {
 public:
  virtual ~Decoder() = default;

  /// The width of an input embedding: the hidden size, times one more than the DeepStack levels.
  virtual int row_width() const = 0;
  virtual int vocabulary() const = 0;
  virtual nn::KvLayout kv_layout() const = 0;
  /// If the tokens of a slice attend to each other bidirectionally, as in Gemma, the most tokens
  /// that a slice has. Otherwise 0.
  virtual int two_way_rows() const { return 0; }

  /// [tokens, row_width]. There must be at least one token.
  virtual Tensor embed(std::span<const TokenId> tokens) const = 0;
  virtual void embed(TokenId token, std::span<float> row) const = 0;

  /// The logits, [output_rows, vocabulary], or an empty tensor if none are wanted.
  virtual Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const = 0;
};

struct Network {
  std::unique_ptr<const VisionEncoder> encoder;
  std::unique_ptr<const Decoder> decoder;
};

}  // namespace stillframe
