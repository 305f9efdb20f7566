#include "media/video/runs.h"

#include <gmock/gmock.h>

#include <string_view>

namespace stillframe {
namespace {

/// One letter to a packet: K a keyframe, S one that sets up the decoder, b a frame shown before
/// the keyframe that it follows, and a dot any other.
std::vector<VideoIndex::Packet> packets_of(std::string_view letters) {
  std::vector<VideoIndex::Packet> packets;
  for (const char letter : letters) {
    const auto position = static_cast<double>(packets.size());
    packets.push_back({.start = letter == 'b' ? position - 1.5 : position,
                       .keyframe = letter == 'K' || letter == 'S',
                       .has_codec_parameters = letter == 'S'});
  }
  return packets;
}

using Runs = std::vector<Run>;

Runs plan(std::string_view letters, const std::vector<int>& wanted, int shortest_gap = 1) {
  VideoIndex index;
  index.packets = packets_of(letters);
  return plan_runs(index, wanted, shortest_gap);
}

TEST(Runs, GoFromAKeyframeToTheLastFrameWantedAfterIt) {
  EXPECT_EQ(plan("K....K....K....", {2, 11, 13}), (Runs{{0, 2}, {10, 13}}));
  EXPECT_EQ(plan("K....K....K....", {}), Runs{});
}

TEST(Runs, JoinAcrossShortGaps) {
  EXPECT_EQ(plan("K....K....", {2, 6}, 2), (Runs{{0, 2}, {5, 6}}));
  EXPECT_EQ(plan("K....K....", {2, 6}, 3), (Runs{{0, 6}}));
}

TEST(Runs, StartAGroupEarlierForAFrameShownBeforeItsKeyframe) {
  EXPECT_EQ(plan("K...K...Kb..", {9}), (Runs{{4, 11}}));
  EXPECT_EQ(plan("K...K...Kb..", {10}), (Runs{{8, 11}}));
}

TEST(Runs, GoOnUntilTheKeyframeOfAnOpenGroupIsOut) {
  EXPECT_EQ(plan("K...Kb....................", {6}), (Runs{{4, 20}}));
  EXPECT_EQ(plan("K...Kb....................", {23}), (Runs{{4, 23}}));
}

TEST(Runs, VisitEarlierPacketsThatSetUpTheDecoder) {
  EXPECT_EQ(plan("S..S..K..S..", {7}), (Runs{{0, 0}, {3, 3}, {6, 7}}));
}

TEST(Runs, ReachAGroupBackAndSomePacketsOnWithoutDisplayTimes) {
  VideoIndex index;
  index.packets = packets_of(".K...K...K...K..................");
  index.first_keyframe = 1;
  index.has_display_times = false;
  EXPECT_EQ(plan_runs(index, std::vector{10}, 1), (Runs{{5, 26}}));
  EXPECT_EQ(plan_runs(index, std::vector{2}, 1), (Runs{{1, 18}}));
  EXPECT_EQ(plan_runs(index, std::vector{30}, 1), (Runs{{9, 31}}));
}

TEST(Runs, StartAtTheFirstPacketWithoutAKeyframe) {
  EXPECT_EQ(plan(".....K", {3}), (Runs{{0, 3}}));
}

}  // namespace
}  // namespace stillframe
