#include "prune/reuse.h"

#include <gmock/gmock.h>

#include <random>

namespace stillframe {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

constexpr int kPatch = 4;
constexpr int kSide = 5;  // In patches.

/// With levels from 100 to 100 + `contrast`.
Image texture(int contrast) {
  Image image = black_image({kSide * kPatch, kSide * kPatch});
  std::mt19937 random(1);
  for (std::uint8_t& level : image.rgb) level = 100 + random() % (contrast + 1);
  return image;
}

Image inverted(Image image, int patch) {
  for (int y = 0; y < kPatch; ++y) {
    const int first = ((patch / kSide * kPatch + y) * kSide + patch % kSide) * kPatch * kPixelBytes;
    for (int i = 0; i < kPatch * kPixelBytes; i += 2) image.rgb[first + i] ^= 0x7F;
  }
  return image;
}

Image exposed(Image image, double gain) {
  for (std::uint8_t& level : image.rgb) level = static_cast<std::uint8_t>(level * gain);
  return image;
}

/// What is listed for `second`.
std::vector<int> after(const Image& first, const Image& second) {
  ReusePlanner planner(kPatch, 7);
  EXPECT_THAT(planner.next({&first, 1}), SizeIs(kSide * kSide));
  return planner.next({&second, 1});
}

TEST(ReusePlanner, ListsAChangeWithItsNeighboursWithinThePicture) {
  EXPECT_THAT(after(texture(80), texture(80)), IsEmpty());
  EXPECT_THAT(after(texture(80), inverted(texture(80), 12)), ElementsAre(7, 11, 12, 13, 17));
  EXPECT_THAT(after(texture(80), inverted(texture(80), 4)), ElementsAre(3, 4, 9));
}

TEST(ReusePlanner, ForgivesOnlyASmallChangeOfExposure) {
  EXPECT_THAT(after(texture(80), exposed(texture(80), 1.09)), IsEmpty());
  EXPECT_THAT(after(texture(80), exposed(texture(80), 0.8)), SizeIs(kSide * kSide));
}

TEST(ReusePlanner, ListsAllWhenTheOnlyThingToSeeComesOrGoes) {
  EXPECT_THAT(after(texture(2), inverted(texture(2), 12)), SizeIs(kSide * kSide));
  EXPECT_THAT(after(inverted(texture(2), 12), texture(2)), SizeIs(kSide * kSide));
}

}  // namespace
}  // namespace stillframe
