#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::gemma {

/// A view is an image, crop or frame, resized to the vision encoder's square whatever its shape.
struct View {
  SliceShape slice;
  Filter filter;
};

/// Pan and scan: a wide or tall image is also shown as crops, which resizing distorts less.
struct PanAndScan {
  bool enabled;
  int max_num_crops;
  int min_crop_size;             ///< In pixels.
  double min_ratio_to_activate;  ///< The image's long side over its short side.

  PanAndScan with(const MediaOptions& options) const {
    return {options.image_detail != ImageDetail::kLow && options.split_images.value_or(enabled),
            options.max_tiles.value_or(max_num_crops),
            options.min_tile_edge.value_or(min_crop_size),
            options.min_aspect_to_split.value_or(min_ratio_to_activate)};
  }
};

/// A view of the whole image, and then one of each pan-and-scan crop.
MediaLayout lay_out_image(Size size, const View& view, const PanAndScan& cropping);

/// One view for each sampled frame, labelled with its time.
MediaLayout lay_out_video(const MediaInfo& video, const View& view, FrameSampling sampling);

}  // namespace stillframe::gemma
