#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::smolvlm {

/// How a picture gets to the vision encoder's size.
struct Scaling {
  int longest_edge;  ///< Every picture is first scaled to this, up or down.
  Filter filter;
  SliceShape slice;  ///< Of one tile.
};

/// With `split`, a picture larger than a tile gives its tiles and then one view of the whole.
MediaLayout lay_out_image(Size size, const Scaling& scaling, bool split);

/// One view of the whole for each sampled frame, labelled with its time.
MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling, FrameSampling sampling);

}  // namespace stillframe::smolvlm
