#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/layout.h"

namespace stillframe::gemma4 {

// The least and the most that the model was trained on.
inline constexpr int kFewestSoftTokens = 70;
inline constexpr int kMaxSoftTokens = 1120;

/// A picture keeps its shape, and is scaled up or down to fill at most `tokens` tokens.
struct Scaling {
  int tokens;
  int patch_size;
  int pool_size;  ///< The side of a token, in patches.
  Filter filter;

  int token_side() const { return patch_size * pool_size; }
  SliceShape slice_of(Size pixels) const { return {pixels, patch_size, pool_size}; }
};

MediaLayout lay_out_image(Size size, const Scaling& scaling);

/// Each frame follows its time. Without `fps`, every clip gives `max_frames` frames, however short.
MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling, std::optional<double> fps,
                          int max_frames);

}  // namespace stillframe::gemma4
