#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "base/indices.h"
#include "checkpoint/random_weights.h"
#include "models/patch_cache.h"
#include "models/qwen/vision_encoder.h"
#include "models/smolvlm/vision_encoder.h"
#include "platform/cpu/cpu_platform.h"

namespace stillframe {
namespace {

using testing::FloatNear;
using testing::Not;
using testing::Pointwise;

constexpr int kPatches = 36;  // Two and a quarter pages.
constexpr PixelScale kPixelScale{{0.01F, 0.01F, 0.01F}, {-1, -1, -1}};

std::unique_ptr<VisionEncoder> load_siglip(const nn::Loader& loader) {
  return smolvlm::load_vision_encoder({.tile_size = 24,
                                       .patch_size = 4,
                                       .merge_size = 2,
                                       .layers = 3,
                                       .width = 32,
                                       .mlp_width = 48,
                                       .heads = {2, 2, 16},
                                       .activation = Activation::kGeluTanh,
                                       .norm_epsilon = 1e-6F,
                                       .pixel_scale = kPixelScale},
                                      16, loader);
}

/// With all that any generation has: ragged windows, learned positions and a tap.
std::unique_ptr<VisionEncoder> load_qwen(const nn::Loader& loader) {
  const qwen::VisionConfig config{.patch_size = 4,
                                  .merge_size = 2,
                                  .frames = 2,
                                  .layers = 3,
                                  .width = 32,
                                  .heads = {2, 2, 16},
                                  .rope_theta = 100,
                                  .pixel_scale = kPixelScale};
  const auto merger = [&](const char* name) {
    return qwen::load_merger(loader[name], config, 16, {"norm", "fc1", "fc2", NormKind::kRms});
  };
  qwen::VisionLayers parts{.patch_embed = qwen::load_patch_embed(loader, config, true),
                           .merger = merger("last"),
                           .window_size = 4,
                           .position_table = qwen::PositionTable(loader["positions"], 5, 32)};
  for (int i = 0; i < config.layers; ++i) {
    nn::Mlp mlp(loader[i], {32, 48, true, Activation::kSilu, Precision::kCoarse});
    parts.layers.push_back(
        {qwen::load_block(loader[i], config, NormKind::kRms, std::move(mlp)), i != 1});
  }
  parts.deepstack.push_back({1, merger("tap")});
  return qwen::make_vision_encoder(loader.platform(), config, std::move(parts));
}

std::vector<Image> noise(unsigned seed) {
  Image image{{24, 24}, std::vector<std::uint8_t>(24 * 24 * 3)};
  std::ranges::generate(image.rgb, std::mt19937(seed));
  return {image};
}

class VisionEncoderTest : public testing::TestWithParam<decltype(&load_siglip)> {
 protected:
  VisionEncoderTest() { std::iota(all.begin(), all.end(), 0); }

  Tensor encode(const std::vector<SlicePatches>& slices) {
    return encoder->encode(slices, kv).finish();
  }
  std::vector<float> values(const Tensor& x) { return platform->download(x); }
  std::vector<float> values(nn::Resumable pass) { return values(pass.finish()); }

  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 2, .int8 = false});
  RandomWeights weights;
  nn::Loader loader{*platform, weights};
  std::unique_ptr<VisionEncoder> encoder = GetParam()(loader);
  nn::KvCache kv{*platform, encoder->kv_layout(), 6};
  std::vector<int> all = std::vector<int>(kPatches);
  const std::vector<int> some{35, 2, 17, 16};
  const std::vector<int> pages{4, 0, 2};
  const std::vector<int> other_pages{1, 5, 3};
  const std::vector<Image> picture = noise(1);
  const std::vector<Image> other_picture = noise(2);
};

INSTANTIATE_TEST_SUITE_P(Families, VisionEncoderTest, testing::Values(load_siglip, load_qwen));

TEST_P(VisionEncoderTest, SomePatchesComeOutAsInTheFullEncodeThatTheStoreHolds) {
  const auto expected = values(platform->gather(encode({{picture, all, pages}}), some));
  EXPECT_THAT(values(encode({{picture, some, pages}})), Pointwise(FloatNear(1e-5F), expected));

  encode({{other_picture, all, pages}});
  EXPECT_THAT(values(encode({{picture, some, pages}})), Not(Pointwise(FloatNear(1e-2F), expected)));
}

TEST_P(VisionEncoderTest, APatchCacheEqualsTheFullEncoderWhenNothingOrEverythingChanges) {
  const SliceShape shape{{24, 24}, 4, 2};
  const auto whole = [&](const std::vector<Image>& frames) {
    return values(encoder->project(encode({{frames, all, pages}}), shape.patches_by_token()));
  };
  PatchCache cache(*encoder, *platform, shape);
  const auto cached = [&](const std::vector<Image>& frames, std::vector<int> patches) {
    return values(cache.encode(frames, patches));
  };
  EXPECT_THAT(cached(picture, all), Pointwise(FloatNear(1e-5F), whole(picture)));
  EXPECT_THAT(cached(picture, {}), Pointwise(FloatNear(1e-5F), whole(picture)));
  EXPECT_THAT(cached(picture, {2, 16, 17}), Pointwise(FloatNear(1e-5F), whole(picture)));
  EXPECT_THAT(cached(other_picture, all), Pointwise(FloatNear(1e-5F), whole(other_picture)));
}

TEST_P(VisionEncoderTest, APatchCacheProjectsTheTokensOverFreshPatchesAgain) {
  const SliceShape shape{{24, 24}, 4, 2};
  PatchCache cache(*encoder, *platform, shape);
  std::vector<int> patches = all;
  cache.encode(picture, patches).finish();
  patches = {2, 16, 17};
  const std::vector<float> rows = values(cache.encode(other_picture, patches));

  Tensor outputs = encode({{picture, all, pages}});
  platform->scatter(outputs, patches, encode({{other_picture, patches, pages}}));
  const auto expected = values(encoder->project(outputs, shape.patches_by_token()));
  EXPECT_THAT(rows, Pointwise(FloatNear(1e-5F), expected));
}

TEST_P(VisionEncoderTest, PackedSlicesDoNotSeeEachOther) {
  auto expected = values(encode({{picture, all, pages}}));
  std::ranges::copy(values(encode({{other_picture, all, pages}})), std::back_inserter(expected));
  EXPECT_THAT(values(encode({{picture, all, other_pages}, {other_picture, all, pages}})),
              Pointwise(FloatNear(1e-5F), expected));
}

TEST_P(VisionEncoderTest, PausingBetweenBlocksOfRowsChangesNothing) {
  constexpr int kSlices = 16;  // Enough tokens for two blocks, whose edges fall inside slices.
  const nn::KvCache wide(*platform, encoder->kv_layout(), 3 * kSlices);
  const std::vector<int> wide_pages = indices_below(3 * kSlices);
  std::vector<SlicePatches> slices;
  std::vector<int> by_token;
  for (int i = 0; i < kSlices; ++i) {
    slices.push_back(
        {i % 2 ? picture : other_picture, all, std::span(wide_pages).subspan(3 * i, 3)});
    for (const int patch : SliceShape{{24, 24}, 4, 2}.patches_by_token()) {
      by_token.push_back(i * kPatches + patch);
    }
  }
  int pauses = 0;
  const auto in_small_blocks = [&](nn::Resumable pass) {
    for (; !pass.done(); ++pauses) EXPECT_LT(pass.advance(1), 128);
    return pass.finish();
  };
  EXPECT_THAT(values(in_small_blocks(
                  encoder->project(in_small_blocks(encoder->encode(slices, wide)), by_token))),
              Pointwise(FloatNear(1e-5F), values(encoder->project(
                                              encoder->encode(slices, wide).finish(), by_token))));
  // The patch embedding and two stages in each layer, in 9 blocks each, and the projector in 2.
  EXPECT_EQ(pauses, (1 + 2 * 3) * 9 + 2);
}

TEST_P(VisionEncoderTest, OneScratchStoreServesAFullEncode) {
  const SlicePatches slice{picture, all, pages};
  const auto scratch = nn::KvCache::scratch(*platform, encoder->kv_layout(), 6);
  EXPECT_EQ(values(encoder->encode({&slice, 1}, scratch)), values(encode({slice})));
}

TEST_P(VisionEncoderTest, MeasuringCountsWhatLoadingTakes) {
  const nn::Loader measuring(*platform, weights, {.only_measures = true});
  GetParam()(measuring);
  EXPECT_EQ(measuring.bytes(), loader.bytes());
  EXPECT_GT(measuring.bytes(), sizeof(float) * 3 * (4 * 32 * 32 + 2 * 32 * 48));
}

}  // namespace
}  // namespace stillframe
