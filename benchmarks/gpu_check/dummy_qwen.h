#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "models/layout.h"
#include "models/llama/decoder.h"
#include "models/qwen/vision_encoder.h"

namespace stillframe {

/// The frames of each slice of a video.
using Slices = std::vector<std::vector<Image>>;

struct QwenShapes {
  qwen::VisionConfig encoder;
  qwen::WindowedLayers encoder_layers;
  llama::DecoderConfig decoder;
  Size frame;
  int frames;
};

QwenShapes tiny_shapes();
/// Qwen2.5-VL-7B, with 16 frames of 448x448.
QwenShapes published_shapes();

/// A Qwen2.5-VL with dummy weights, and one request about a drawn clip. It calls the vision encoder
/// and the decoder as the engine does, which cannot come along because it needs the media
/// libraries.
class DummyQwen {
 public:
  static constexpr int kLongestAnswer = 128;

  DummyQwen(const QwenShapes& shapes, Platform& platform);

  /// From the frames to the logits of the first token. `reuses` encodes all slices after the first
  /// only in part.
  Tensor start(bool reuses);
  Tensor feed(TokenId token);

  /// The tokens in the KV cache.
  int length() const { return length_; }
  /// The weights, keys and values that the next `feed` has to read.
  std::int64_t bytes_per_token() const;

 private:
  std::vector<Tensor> encode(bool reuses);
  Tensor forward(const Tensor& embeddings, std::span<const nn::Position> positions);

  Platform& platform_;
  SliceShape shape_;
  Slices slices_;
  std::int64_t decoder_bytes_ = 0;
  Network network_;
  std::vector<int> pages_;
  std::optional<nn::KvCache> kv_;
  int length_ = 0;
};

}  // namespace stillframe
