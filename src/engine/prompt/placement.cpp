#include "engine/prompt/placement.h"

#include <algorithm>

namespace stillframe {
namespace {

void place_media(Placement& placement, const MediaSegment& segment, const std::vector<int>& kept,
                 PositionScheme scheme) {
  const auto& [item, grid, run] = segment;
  const int first = run.first_slice * grid.group_size();
  const int end = first + static_cast<int>(run.times.size()) * grid.group_size();
  const int origin = placement.next_position;
  const int first_token = static_cast<int>(placement.tokens.size());
  for (auto at = std::ranges::lower_bound(kept, first); at != kept.end() && *at < end; ++at) {
    const MediaToken token{item, static_cast<int>(at - kept.begin()), *at};
    if (scheme == PositionScheme::kSequential) {
      placement.add_next(token);
      continue;
    }
    const int time = run.times[(*at - first) / grid.group_size()];
    const int row = *at / grid.columns % grid.rows;
    placement.tokens.push_back({token, {origin + time, origin + row, origin + *at % grid.columns}});
  }
  if (const int end_token = static_cast<int>(placement.tokens.size()); end_token > first_token) {
    placement.media_spans.push_back({first_token, end_token});
  }
  if (scheme == PositionScheme::kMRope) {
    placement.next_position = origin + std::max({run.times.back() + 1, grid.rows, grid.columns});
  }
}

}  // namespace

Placement place_tokens(std::span<const Segment> segments, std::span<const std::vector<int>> kept,
                       PositionScheme scheme) {
  Placement placement;
  for (const Segment& segment : segments) {
    if (const auto* media = std::get_if<MediaSegment>(&segment)) {
      place_media(placement, *media, kept[media->item], scheme);
    } else {
      for (const TokenId token : std::get<std::vector<TokenId>>(segment)) placement.add_next(token);
    }
  }
  return placement;
}

}  // namespace stillframe
