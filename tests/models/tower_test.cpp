#include "models/smolvlm/tower.h"

#include <gmock/gmock.h>

#include "platform/cpu/cpu_platform.h"
#include "support/random_weights.h"

namespace stillframe::smolvlm {
namespace {

using testing::FloatNear;
using testing::Not;
using testing::Pointwise;

constexpr int kPatches = 36;  // Two and a quarter pages.
constexpr TowerConfig kConfig{.tile_size = 24,
                              .patch_size = 4,
                              .merge_size = 2,
                              .layers = 3,
                              .width = 32,
                              .mlp_width = 48,
                              .heads = 2,
                              .activation = Activation::kGeluTanh,
                              .norm_epsilon = 1e-6F,
                              .pixel_scale = {{0.01F, 0.01F, 0.01F}, {-1, -1, -1}}};

Image noise(unsigned seed) {
  Image image{{24, 24}, std::vector<std::uint8_t>(24 * 24 * 3)};
  std::ranges::generate(image.rgb, std::mt19937(seed));
  return image;
}

class TowerTest : public testing::Test {
 protected:
  TowerTest() { std::iota(all.begin(), all.end(), 0); }

  Tensor encode(const std::vector<SlicePatches>& slices) { return tower->encode(slices, kv); }
  std::vector<float> values(const Tensor& x) { return platform->download(x); }

  std::unique_ptr<Platform> platform = make_cpu_platform({.threads = 2, .int8 = false});
  RandomWeights weights;
  std::unique_ptr<VisionTower> tower = load_tower(kConfig, 16, nn::Loader(*platform, weights));
  nn::KvCache kv{*platform, tower->kv_layout(), 6};
  std::vector<int> all = std::vector<int>(kPatches);
  const std::vector<int> some{35, 2, 17, 16};
  const std::vector<int> pages{4, 0, 2};
  const std::vector<int> other_pages{1, 5, 3};
  const Image picture = noise(1);
  const Image other_picture = noise(2);
};

TEST_F(TowerTest, SomePatchesComeOutAsInTheFullEncodeThatTheStoreHolds) {
  const auto expected = values(platform->gather(encode({{picture, all, pages}}), some));
  EXPECT_THAT(values(encode({{picture, some, pages}})), Pointwise(FloatNear(1e-5F), expected));

  encode({{other_picture, all, pages}});
  EXPECT_THAT(values(encode({{picture, some, pages}})), Not(Pointwise(FloatNear(1e-2F), expected)));
}

TEST_F(TowerTest, PackedSlicesDoNotSeeEachOther) {
  auto expected = values(encode({{picture, all, pages}}));
  std::ranges::copy(values(encode({{other_picture, all, pages}})), std::back_inserter(expected));
  EXPECT_THAT(values(encode({{picture, all, other_pages}, {other_picture, all, pages}})),
              Pointwise(FloatNear(1e-5F), expected));
}

TEST_F(TowerTest, OneScratchStoreServesAFullEncode) {
  const SlicePatches slice{picture, all, pages};
  const auto scratch = nn::KvCache::scratch(*platform, tower->kv_layout(), 6);
  EXPECT_EQ(values(tower->encode({&slice, 1}, scratch)), values(encode({slice})));
}

TEST_F(TowerTest, MeasuringCountsWhatLoadingTakes) {
  const nn::Loader loading(*platform, weights);
  const nn::Loader measuring = nn::Loader::measuring(*platform);
  load_tower(kConfig, 16, loading);
  load_tower(kConfig, 16, measuring);
  EXPECT_EQ(measuring.bytes(), loading.bytes());
  EXPECT_GT(measuring.bytes(), sizeof(float) * 3 * (4 * 32 * 32 + 2 * 32 * 48));
}

}  // namespace
}  // namespace stillframe::smolvlm
