#include "dummy_qwen.h"

#include <algorithm>
#include <random>

#include "base/indices.h"
#include "base/numbers.h"
#include "checkpoint/random_weights.h"

namespace stillframe {
namespace {

constexpr int kQuestionTokens = 32;
constexpr int kStepTokens = 512;  // The engine's default.
constexpr PixelScale kPixelScale{{0.015F, 0.015F, 0.015F}, {-1.8F, -1.8F, -1.8F}};

std::vector<nn::Axis> rope_axes(int time, int each_side) {
  std::vector axes(time, nn::Axis::kTime);
  axes.insert(axes.end(), each_side, nn::Axis::kRow);
  axes.insert(axes.end(), each_side, nn::Axis::kColumn);
  return axes;
}

Slices draw_noise(const QwenShapes& shapes) {
  std::minstd_rand random;
  Slices slices(shapes.frames / shapes.encoder.frames);
  for (int i = 0; i < shapes.frames; ++i) {
    Image frame{shapes.frame, {}};
    frame.rgb.resize(kPixelBytes * frame.size.width * frame.size.height);
    std::ranges::generate(frame.rgb, [&] { return static_cast<std::uint8_t>(random()); });
    slices[i / shapes.encoder.frames].push_back(std::move(frame));
  }
  return slices;
}

}  // namespace

QwenShapes published_shapes() {
  return {.encoder = {.patch_size = 14,
                      .merge_size = 2,
                      .frames = 2,
                      .layers = 32,
                      .width = 1280,
                      .heads = {16, 16, 80},
                      .rope_theta = 10000,
                      .pixel_scale = kPixelScale},
          .encoder_layers = {.mlp = {1280, 3420, true, Activation::kSilu, Precision::kCoarse},
                             .window_tokens = 4,
                             .full_attention = {7, 15, 23, 31}},
          .decoder = {.vocabulary = 152064,
                      .layers = 28,
                      .width = 3584,
                      .mlp_width = 18944,
                      .heads = {28, 4, 128},
                      .qkv_bias = true,
                      .rope_theta = 1e6F,
                      .rope_axes = rope_axes(16, 24)},
          .frame = {448, 448},
          .frames = 16};
}

QwenShapes tiny_shapes() {
  QwenShapes shapes = published_shapes();  // The heads keep their sizes, and so their kernels.
  shapes.encoder.layers = 2;
  shapes.encoder.width = shapes.encoder_layers.mlp.width = 160;
  shapes.encoder.heads = {2, 2, 80};
  shapes.encoder_layers.mlp.hidden = 204;
  shapes.encoder_layers.window_tokens = 2;
  shapes.encoder_layers.full_attention = {1};
  shapes.decoder.vocabulary = 320;
  shapes.decoder.layers = 2;
  shapes.decoder.width = 128;
  shapes.decoder.mlp_width = 192;
  shapes.decoder.heads = {2, 1, 128};
  shapes.frame = {140, 84};
  shapes.frames = 4;
  return shapes;
}

DummyQwen::DummyQwen(const QwenShapes& shapes, Platform& platform)
    : platform_(platform),
      shape_{shapes.frame, shapes.encoder.patch_size, shapes.encoder.merge_size,
             shapes.encoder.frames},
      slices_(draw_noise(shapes)) {
  const RandomWeights weights;
  const nn::Loader loader(platform, weights);
  network_.decoder = llama::load_decoder(shapes.decoder, loader["model"], loader["lm_head"]);
  // A step reads only one row of the token embeddings.
  decoder_bytes_ =
      loader.bytes() -
      platform.embedding_footprint(shapes.decoder.vocabulary, shapes.decoder.width).bytes;
  network_.encoder =
      qwen::make_vision_encoder(platform, shapes.encoder,
                                qwen::load_windowed(loader["visual"], shapes.encoder,
                                                    shapes.encoder_layers, shapes.decoder.width));

  const auto tokens = static_cast<int>(shape_.extent(static_cast<int>(slices_.size())).tokens());
  pages_ = indices_below(ceil_div(tokens + kQuestionTokens + kLongestAnswer, kPageSize));
  kv_.emplace(platform, network_.decoder->kv_layout(), static_cast<int>(pages_.size()));
}

std::vector<Tensor> DummyQwen::encode(bool reuses) {
  const VisionEncoder& encoder = *network_.encoder;
  const std::vector<int> all = indices_below(shape_.patches());
  const std::vector<int> pages = indices_below(ceil_div(shape_.patches(), kPageSize));
  const auto scratch =
      nn::KvCache::scratch(platform_, encoder.kv_layout(), static_cast<int>(pages.size()));
  // Which patches a `PatchCache` adds can turn on a rounding, so this keeps its own.
  std::optional<nn::KvCache> kept;
  if (reuses) kept.emplace(platform_, encoder.kv_layout(), static_cast<int>(pages.size()));

  std::vector<Tensor> embeddings;
  Tensor outputs;
  for (const std::vector<Image>& frames : slices_) {
    const bool is_partial = reuses && outputs;
    const auto patches = std::span(all).subspan(is_partial ? all.size() * 2 / 3 + 1 : 0);
    const SlicePatches slice{frames, patches, pages};
    const Tensor fresh = encoder.encode({&slice, 1}, reuses ? *kept : scratch).finish();
    if (is_partial) {
      platform_.scatter(outputs, patches, fresh);
    } else {
      outputs = fresh;
    }
    embeddings.push_back(
        platform_.keep(encoder.project(outputs, shape_.patches_by_token()).finish()));
  }
  return embeddings;
}

Tensor DummyQwen::start(bool reuses) {
  std::vector<Tensor> parts = encode(reuses);
  std::vector<nn::Position> positions(total_rows(parts));
  const TokenGrid grid = MediaLayout{shape_}.grid();
  for (int i = 0; i < std::ssize(positions); ++i) {
    positions[i] = {i / grid.group_size(), i / grid.columns % grid.rows, i % grid.columns};
  }
  for (int i = 0; i < kQuestionTokens; ++i) {
    const int place = static_cast<int>(positions.size());
    positions.push_back({place, place, place});
  }
  parts.push_back(network_.decoder->embed(indices_below(kQuestionTokens)));
  const Tensor prompt = platform_.concat_rows(parts);

  Tensor logits;
  for (length_ = 0; length_ < prompt.rows();) {
    const int count = std::min(kStepTokens, prompt.rows() - length_);
    logits =
        forward(prompt.slice_rows(length_, count), std::span(positions).subspan(length_, count));
  }
  return logits;
}

Tensor DummyQwen::feed(TokenId token) {
  const nn::Position position{length_, length_, length_};
  return forward(network_.decoder->embed({&token, 1}), {&position, 1});
}

Tensor DummyQwen::forward(const Tensor& embeddings, std::span<const nn::Position> positions) {
  const int count = embeddings.rows();
  nn::Batch batch;
  batch.add_causal(pages_, std::exchange(length_, length_ + count), count);
  const int last[] = {count - 1};
  return network_.decoder->forward({embeddings, positions, batch, last}, *kv_);
}

std::int64_t DummyQwen::bytes_per_token() const {
  const nn::KvLayout layout = network_.decoder->kv_layout();
  return decoder_bytes_ +
         layout.layers * platform_.kv_bytes(layout.layer_shape(length_ / kPageSize));
}

}  // namespace stillframe
