#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::gemma {

/// Any picture is squashed to the vision encoder's square.
struct View {
  SliceShape slice;
  Filter filter;
};

/// A long image is also shown as strips, which are squashed less.
struct PanAndScan {
  bool is_on;
  int most_crops;
  int least_edge;       ///< Of a crop, in pixels.
  double least_aspect;  ///< Of an image that is cropped: its long side over its short one.

  PanAndScan with(const MediaOptions& options) const {
    return {options.image_detail != ImageDetail::kLow && options.split_images.value_or(is_on),
            options.max_tiles.value_or(most_crops), options.min_tile_edge.value_or(least_edge),
            options.min_aspect_to_split.value_or(least_aspect)};
  }
};

/// A view of the whole, and then one of each crop.
MediaLayout lay_out_image(Size size, const View& view, const PanAndScan& cropping);

/// One view for each sampled frame, labelled with its time.
MediaLayout lay_out_video(const MediaInfo& video, const View& view, FrameSampling sampling);

}  // namespace stillframe::gemma
