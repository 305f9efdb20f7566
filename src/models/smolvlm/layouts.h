#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::smolvlm {

/// The image or video processor's settings for resizing.
struct Scaling {
  int longest_edge;  ///< Every picture is first scaled to this, up or down.
  Filter filter;
  SliceShape slice;  ///< The shape of one tile.
};

/// With `split` (do_image_splitting), an image larger than a tile becomes a grid of tiles and then
/// the global image, which is the whole picture at the size of one tile.
MediaLayout lay_out_image(Size size, const Scaling& scaling, bool split);

/// Each sampled frame becomes one global image, after a line with its time.
MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling, FrameSampling sampling);

}  // namespace stillframe::smolvlm
