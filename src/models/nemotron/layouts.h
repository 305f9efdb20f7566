#pragma once

#include "media/probe.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::nemotron {

struct Tiling {
  int most_tiles;
  bool has_thumbnail;  ///< Whether several tiles are followed by a view of the whole.
};

/// The image is stretched over the grid of tiles whose shape is nearest its own.
MediaLayout lay_out_image(Size size, SliceShape tile, Tiling tiling);

/// One tile for each sampled frame, labelled with its number and time.
MediaLayout lay_out_video(const MediaInfo& video, SliceShape tile, FrameSampling sampling);

}  // namespace stillframe::nemotron
