#include "prune/changes.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr int kPatchSize = 2;

/// One row of patches, each of one grey level.
Image strip(const std::vector<std::uint8_t>& levels) {
  Image image = black_image({static_cast<int>(levels.size()) * kPatchSize, kPatchSize});
  for (std::size_t byte = 0; byte < image.rgb.size(); ++byte) {
    image.rgb[byte] = levels[byte / (kPatchSize * kPixelBytes) % levels.size()];
  }
  return image;
}

std::vector<bool> next(ChangeTracker& tracker, const std::vector<Image>& frames) {
  return tracker.next(frames).changed;
}

TEST(ChangeTracker, CountsTheFirstSliceAndThenDifferencesAboveTheThreshold) {
  ChangeTracker tracker(kPatchSize, 8);
  EXPECT_THAT(next(tracker, {strip({50, 50, 50, 50, 50})}), Each(true));
  EXPECT_THAT(next(tracker, {strip({50, 50, 58, 59, 41})}),
              ElementsAre(false, false, false, true, true));
}

/// A chequered square in the middle of a black frame of 32 x 32 patches, moved right by `shift`.
Image chequers(int side, int shift) {
  Image image = black_image({128, 128});
  for (int y = (128 - side) / 2; y < (128 + side) / 2; ++y) {
    for (int x = (128 - side) / 2; x < (128 + side) / 2; ++x) {
      image.rgb[(y * 128 + x + shift) * kPixelBytes] = (x / 9 + y / 9) % 2 * 200;
    }
  }
  return image;
}

TEST(ChangeTracker, ForgivesAShakeButNotAnObjectThatMovesAsLittle) {
  for (const auto& [side, is_change] : {std::pair(120, false), {48, true}}) {
    ChangeTracker tracker(4, 7);
    next(tracker, {chequers(side, 0)});
    EXPECT_EQ(std::ranges::count(next(tracker, {chequers(side, 2)}), true) > 16, is_change);
  }
}

TEST(ChangeTracker, CatchesSlowDriftAndThenStartsAgain) {
  ChangeTracker tracker(kPatchSize, 8);
  std::vector<bool> history;
  for (const std::uint8_t level : {0, 5, 10, 15, 20}) {
    history.push_back(next(tracker, {strip({level})}).front());
  }
  EXPECT_THAT(history, ElementsAre(true, false, true, false, true));
}

TEST(ChangeTracker, TakesTheRootMeanSquareOverEachWholePatch) {
  ChangeTracker tracker(kPatchSize, 8);
  Image frame = black_image({5, 5});
  next(tracker, {frame});
  const auto red = [&](int x, int y) -> auto& { return frame.rgb[(y * 5 + x) * kPixelBytes]; };
  // One value of a patch's twelve must move by 8 * sqrt(12), which is 27.7.
  red(3, 1) = 27;
  red(1, 3) = 28;
  red(4, 2) = 255;  // Past the last whole patch.
  EXPECT_THAT(next(tracker, {frame}), ElementsAre(false, false, true, false));
}

TEST(ChangeTracker, SeesAChangeInAnyFrameOfASlice) {
  ChangeTracker tracker(kPatchSize, 8);
  next(tracker, {strip({0, 0, 0}), strip({0, 0, 0})});
  const std::vector<Image> slice{strip({9, 0, 0}), strip({0, 9, 0})};
  EXPECT_THAT(next(tracker, slice), ElementsAre(true, true, false));
  EXPECT_THAT(next(tracker, slice), Each(false));
}

TEST(ChangeTracker, RepeatsTheLastFrameOfAShortSlice) {
  ChangeTracker tracker(kPatchSize, 8);
  next(tracker, {strip({0, 0, 0}), strip({0, 0, 90})});
  EXPECT_THAT(next(tracker, {strip({0, 90, 0})}), ElementsAre(false, true, true));
}

TEST(ChangeTracker, SeesAnyDifferenceAtAThresholdOfZero) {
  ChangeTracker tracker(kPatchSize, 0);
  next(tracker, {strip({7, 7})});
  EXPECT_THAT(next(tracker, {strip({7, 8})}), ElementsAre(false, true));
}

TEST(ChangeTracker, RejectsAFrameOfAnotherSize) {
  ChangeTracker tracker(kPatchSize, 8);
  next(tracker, {strip({0, 0})});
  EXPECT_THROW(next(tracker, {strip({0})}), std::logic_error);
}

TEST(ChangedTokens, MarksABlockIfAnyOfItsPatchesChanged) {
  std::vector<bool> patches(24);
  patches[1 * 6 + 5] = patches[2 * 6 + 0] = patches[3 * 6 + 1] = true;
  EXPECT_THAT(changed_tokens(patches, {.width = 6, .height = 4}, 2),
              ElementsAre(false, false, true, true, false, false));
  EXPECT_EQ(changed_tokens(patches, {.width = 6, .height = 4}, 1), patches);
}

}  // namespace
}  // namespace stillframe
