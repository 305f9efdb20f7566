#pragma once

// A model with its weights on a platform.

#include <memory>
#include <span>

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
  std::span<const int> pages;     ///< Where the keys and values of all of the slice's patches go.
};

class VisionTower {
 public:
  virtual ~VisionTower() = default;

  virtual nn::KvLayout kv_layout() const = 0;
  /// Of the rows that `encode` gives.
  virtual int patch_width() const = 0;

  /// One row for each given patch. The patches that are left out take part through what `kv` holds
  /// of them, so a full encode is just the case of all patches.
  virtual Tensor encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const = 0;

  /// Turns the rows of all patches of one slice, `grid` across and down, into its rows of the
  /// prompt: [tokens, the decoder's row width].
  virtual Tensor project(const Tensor& patches, Size grid) const = 0;
};

/// All sequences of one step, packed together.
struct DecoderStep {
  Tensor rows;  ///< [any, row_width]
  std::span<const nn::Position> positions;
  const nn::Batch& batch;
  std::span<const int> output_rows;
};

class Decoder {
 public:
  virtual ~Decoder() = default;

  /// Wider than the layers where a row also brings features for later ones.
  virtual int row_width() const = 0;
  virtual int vocabulary() const = 0;
  virtual nn::KvLayout kv_layout() const = 0;

  /// row: [row_width]
  virtual void embed(TokenId token, std::span<float> row) const = 0;

  /// The logits that follow each of the output rows, or an empty tensor if there are none.
  virtual Tensor forward(const DecoderStep& step, const nn::KvCache& kv) const = 0;
};

struct Network {
  std::unique_ptr<const VisionTower> tower;
  std::unique_ptr<const Decoder> decoder;
};

}  // namespace stillframe
