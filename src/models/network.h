#pragma once

// A model with its weights on a platform.

#include <memory>
#include <span>

#include "media/image.h"
#include "nn/batch.h"
#include "nn/kv_cache.h"
#include "text/tokenizer.h"

namespace stillframe {

/// Some or all patches of one slice: an image, tile or frame that attends to no other.
struct SlicePatches {
  const Image& pixels;
  std::span<const int> patches;  ///< Counted row by row.
  std::span<const int> pages;    ///< Where the keys and values of all of the slice's patches go.
};

class VisionTower {
 public:
  virtual ~VisionTower() = default;

  virtual nn::KvLayout kv_layout() const = 0;

  /// One row for each given patch. The patches that are left out take part through what `kv` holds
  /// of them, so a full encode is just the case of all patches.
  virtual Tensor encode(std::span<const SlicePatches> slices, const nn::KvCache& kv) const = 0;

  /// Turns the rows of all patches of one slice into its rows of the prompt.
  virtual Tensor project(const Tensor& patches) const = 0;
};

class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual int width() const = 0;
  virtual nn::KvLayout kv_layout() const = 0;

  /// row: [width]
  virtual void embed(TokenId token, std::span<float> row) const = 0;

  /// x: [rows, width], all sequences of a step packed together. Returns the logits that follow each
  /// of `output_rows`, or an empty tensor if there are none.
  virtual Tensor forward(Tensor x, const nn::Batch& batch, const nn::KvCache& kv,
                         std::span<const int> output_rows) const = 0;
};

struct Network {
  std::unique_ptr<const VisionTower> tower;
  std::unique_ptr<const Decoder> decoder;
};

}  // namespace stillframe
