#pragma once

#include "media/probe.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::nemotron {

struct Tiling {
  int max_tiles;
  bool has_thumbnail;  ///< Whether several tiles are followed by a thumbnail of the whole image.
};

/// Dynamic tiling, as in InternVL: the image is resized to the grid of tiles whose aspect ratio is
/// closest to its own, and cut up.
MediaLayout lay_out_image(Size size, SliceShape tile, Tiling tiling);

/// One tile for each sampled frame, labelled with its number and time.
MediaLayout lay_out_video(const MediaInfo& video, SliceShape tile, FrameSampling sampling);

}  // namespace stillframe::nemotron
