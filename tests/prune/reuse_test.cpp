#include "prune/changes.h"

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

int line_start(int patch, int y) {
  return ((patch / kSide * kPatch + y) * kSide + patch % kSide) * kPatch * kPixelBytes;
}

Image inverted(Image image, int patch) {
  for (int y = 0; y < kPatch; ++y) {
    for (int i = 0; i < kPatch * kPixelBytes; i += 2) image.rgb[line_start(patch, y) + i] ^= 0x7F;
  }
  return image;
}

Image brightened(Image image, int patch, int amount) {
  for (int y = 0; y < kPatch; ++y) {
    for (int i = 0; i < kPatch * kPixelBytes; ++i) image.rgb[line_start(patch, y) + i] += amount;
  }
  return image;
}

Image exposed(Image image, double gain) {
  for (std::uint8_t& level : image.rgb) level = static_cast<std::uint8_t>(level * gain);
  return image;
}

/// What is listed for `second`.
std::vector<int> after(const Image& first, const Image& second) {
  ChangeTracker tracker(kPatch, 7);
  EXPECT_THAT(tracker.next({&first, 1}).planned, SizeIs(kSide * kSide));
  return tracker.next({&second, 1}).planned;
}

TEST(ReusePlan, ListsAChangeWithItsNeighboursWithinThePicture) {
  EXPECT_THAT(after(texture(80), texture(80)), IsEmpty());
  EXPECT_THAT(after(texture(80), inverted(texture(80), 12)), ElementsAre(7, 11, 12, 13, 17));
  EXPECT_THAT(after(texture(80), inverted(texture(80), 4)), ElementsAre(3, 4, 9));
}

TEST(ReusePlan, ForgivesOnlyASmallChangeOfExposure) {
  EXPECT_THAT(after(texture(80), exposed(texture(80), 1.09)), IsEmpty());
  EXPECT_THAT(after(texture(80), exposed(texture(80), 0.8)), SizeIs(kSide * kSide));
}

TEST(ReusePlan, ListsAllWhenTheOnlyThingToSeeComesOrGoes) {
  EXPECT_THAT(after(texture(2), inverted(texture(2), 12)), SizeIs(kSide * kSide));
  EXPECT_THAT(after(inverted(texture(2), 12), texture(2)), SizeIs(kSide * kSide));
}

TEST(ReusePlan, KeepsReferencesApartFromThoseOfChangedPatches) {
  ChangeTracker tracker(kPatch, 7);
  Image frame = texture(80);
  tracker.next({&frame, 1});

  // Patch 13 drifts by less than the threshold, and is planned as a neighbour of patch 12.
  frame = brightened(inverted(frame, 12), 13, 5);
  EXPECT_THAT(tracker.next({&frame, 1}).planned, ElementsAre(7, 11, 12, 13, 17));

  // It is now 10 away from when it last changed, but only 5 from when it was last planned.
  frame = brightened(frame, 13, 5);
  const SliceChanges changes = tracker.next({&frame, 1});
  EXPECT_TRUE(changes.changed[13]);
  EXPECT_THAT(changes.planned, IsEmpty());
}

}  // namespace
}  // namespace stillframe
