#include "engine/prompt/placement.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <numeric>

#include "base/indices.h"
#include "checkpoint/random_weights.h"
#include "engine/prompt/pruning.h"
#include "models/qwen/layouts.h"
#include "prune/registry.h"

namespace stillframe {
namespace {

using nn::Position;

TEST(Placement, KeptTokensStayOnTheirGridAndTextFollowsTheUnprunedEnd) {
  const std::vector<Segment> segments{std::vector<TokenId>(3),
                                      MediaSegment{0, {4, 2, 2}, {0, {0, 2, 4, 6}}},
                                      std::vector<TokenId>(1)};
  const std::vector<std::vector<int>> kept{{0, 3, 5, 10}};
  const Placement placement = place_tokens(segments, kept, PositionScheme::kMRope);

  std::vector<Position> positions;
  for (const PlacedToken& row : std::span(placement.tokens).subspan(2))
    positions.push_back(row.position);
  const std::vector<Position> expected{{2, 2, 2}, {3, 3, 3}, {3, 4, 4},
                                       {5, 3, 4}, {7, 4, 3}, {10, 10, 10}};
  EXPECT_EQ(positions, expected);
  EXPECT_EQ(placement.next_position, 11);
}

/// Any layout that a Qwen model makes.
MediaLayout draw_layout(MediaKind kind) {
  constexpr qwen::Scaling kScaling{16, 4096, Filter::kBilinear, 2, 2, 2};
  MediaInfo media{.kind = kind, .size = {*rc::gen::inRange(4, 30), *rc::gen::inRange(4, 30)}};
  if (kind == MediaKind::kImage) return qwen::lay_out_image(media.size, kScaling);

  const int frames = *rc::gen::inRange(1, 60);
  for (int i = 0; i < frames; ++i) media.frame_times.push_back(i / 5.0);
  media.duration = frames / 5.0;
  const FrameSampling sampling{.fps = *rc::gen::element(0.5, 2.0, 3.0), .max_frames = 16};
  if (*rc::gen::arbitrary<bool>()) return lay_out_video_with_timestamps(media, kScaling, sampling);
  return lay_out_video_as_one_run(media, kScaling, sampling, *rc::gen::element(0.0, 2.0, 25.0));
}

/// What any method keeps at any rate.
std::vector<int> draw_kept(const MediaLayout& layout, MediaKind kind) {
  constexpr int kWidth = 6;
  const PruningOptions options{*rc::gen::inRange(0, 100) / 100.0,
                               *rc::gen::elementOf(pruner_names(kind))};
  ItemPruning pruning({.video_pruning = options, .image_pruning = options}, kind);
  std::vector<std::vector<Image>> slices(layout.slices, {black_image(layout.slice.pixels)});
  for (auto& frames : slices) frames[0].rgb[*rc::gen::inRange<int>(0, 48)] = 255;
  pruning.set_layout(layout);
  if (!pruning.settings()) return indices_below(layout.grid().size());
  Surveyor surveyor(
      layout,
      {.is_video = kind == MediaKind::kVideo, .reuses = false, .threshold = 8, .needs_seed = true});
  for (const std::vector<Image>& frames : slices) surveyor.add(frames);
  pruning.set_survey(std::move(surveyor).finish());
  const std::string seed = std::to_string(*rc::gen::arbitrary<int>());
  return pruning.apply(RandomWeights().get(seed, {layout.grid().size(), kWidth}).read_all(), kWidth)
      .indices;
}

struct Mix {
  std::vector<Segment> segments;
  std::vector<std::vector<int>> all;
  std::vector<std::vector<int>> kept;
};

Mix draw_mix() {
  Mix mix;
  for (int item = 0, items = *rc::gen::inRange(1, 6); item < items; ++item) {
    const MediaKind kind = *rc::gen::element(MediaKind::kImage, MediaKind::kVideo);
    const MediaLayout layout = draw_layout(kind);
    mix.segments.emplace_back(std::vector<TokenId>(*rc::gen::inRange(0, 4), item));
    for (const auto& piece : layout.pieces) {
      if (const auto* run = std::get_if<SliceRun>(&piece)) {
        mix.segments.emplace_back(MediaSegment{item, layout.grid(), *run});
      } else {
        mix.segments.emplace_back(std::vector<TokenId>(2, item));
      }
    }
    std::vector<int>& all = mix.all.emplace_back(layout.grid().size());
    std::iota(all.begin(), all.end(), 0);
    mix.kept.push_back(draw_kept(layout, kind));
  }
  return mix;
}

/// What a row is, whatever was pruned: (item, or -1 for text; token; position).
using Identity = std::tuple<int, int, Position>;

std::vector<Identity> identities(const Placement& placement,
                                 const std::vector<std::vector<int>>& kept) {
  std::vector<Identity> rows;
  for (const auto& [content, position] : placement.tokens) {
    const auto* media = std::get_if<MediaToken>(&content);
    rows.push_back(media ? Identity{media->item, kept[media->item].at(media->rank), position}
                         : Identity{-1, std::get<TokenId>(content), position});
  }
  return rows;
}

/// The unpruned prompt, with the dropped tokens struck out.
std::vector<Identity> survivors(const Mix& mix, PositionScheme scheme) {
  std::vector<Identity> rows = identities(place_tokens(mix.segments, mix.all, scheme), mix.all);
  std::erase_if(rows, [&](const Identity& row) {
    const auto& [item, token, position] = row;
    return item >= 0 && !std::ranges::binary_search(mix.kept[item], token);
  });
  return rows;
}

RC_GTEST_PROP(Placement, OnAGridPruningOnlyDeletesRows, ()) {
  const Mix mix = draw_mix();
  const Placement pruned = place_tokens(mix.segments, mix.kept, PositionScheme::kMRope);
  RC_ASSERT(identities(pruned, mix.kept) == survivors(mix, PositionScheme::kMRope));
  RC_ASSERT(pruned.next_position ==
            place_tokens(mix.segments, mix.all, PositionScheme::kMRope).next_position);
}

RC_GTEST_PROP(Placement, OnAGridPruningOneItemMovesNoOther, ()) {
  const Mix mix = draw_mix();
  const int item = *rc::gen::inRange<int>(0, static_cast<int>(mix.kept.size()));
  const auto others = [&](const std::vector<std::vector<int>>& kept) {
    auto rows = identities(place_tokens(mix.segments, kept, PositionScheme::kMRope), kept);
    std::erase_if(rows, [&](const Identity& row) { return std::get<0>(row) == item; });
    return rows;
  };
  auto emptied = mix.kept;
  emptied[item].clear();
  RC_ASSERT(others(emptied) == others(mix.kept));
}

RC_GTEST_PROP(Placement, WithOneAxisTheKeptRowsCloseUp, ()) {
  const Mix mix = draw_mix();
  std::vector<Identity> expected = survivors(mix, PositionScheme::kSequential);
  for (int i = 0; i < std::ssize(expected); ++i) std::get<Position>(expected[i]) = {i, i, i};
  const Placement pruned = place_tokens(mix.segments, mix.kept, PositionScheme::kSequential);
  RC_ASSERT(identities(pruned, mix.kept) == expected);
  RC_ASSERT(pruned.next_position == std::ssize(expected));
}

}  // namespace
}  // namespace stillframe
