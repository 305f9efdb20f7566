#pragma once

#include <span>
#include <vector>

#include "media/probe.h"

namespace stillframe {

/// Families choose frames by index, as if they came at a steady rate. Phones and screen recorders
/// vary theirs, so this finds the frames that are showing at the times those indices stand for.
/// `steady_indices` ascend. So does the result, which has no repeats.
std::vector<int> frames_showing_at(const MediaInfo& video, std::span<const int> steady_indices);

}  // namespace stillframe
