#pragma once

#include "engine/memory/media_costs.h"
#include "engine/model.h"
#include "options/workload.h"

namespace stillframe {

/// Bounds on the media of any prompt of a workload. They are computed from the limits, and not
/// measured in a profiling run that a later request could exceed.
struct LargestMedia {
  std::int64_t slice_patches = 0;
  MediaExtent video{};
  std::int64_t workspace_bytes = 0;
  std::int64_t prompt_tokens = 0;  ///< Before pruning.
  std::int64_t picture_bytes = 0;  ///< That one item holds at once.
  Size source{};                   ///< That takes the most to decode.
  std::int64_t decoding_bytes = 0;
};

LargestMedia largest_media(const Model& model, const Workload& workload, const MediaCosts& costs);

}  // namespace stillframe
