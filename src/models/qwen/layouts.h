#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::qwen {

/// How a picture gets to a size that the vision encoder takes.
struct Scaling {
  double min_pixels;
  double max_pixels;
  Filter filter;
  int patch_size;
  int merge_size;
  int frames;  ///< To a slice.
  bool is_low_detail = false;
};

/// The size nearest to `size` that is whole tokens and within the limits. With more than one frame,
/// the limits are on all of them together. Refuses a picture that is too thin.
Size fit_size(Size size, const Scaling& scaling, int frames = 1);

/// A bound for any image or video of up to `frames` frames that is no larger than `source`.
MediaExtent largest_extent(const Scaling& scaling, std::optional<Size> source, int frames,
                           bool frames_share_pixels);

MediaLayout lay_out_image(Size size, const Scaling& scaling);

/// Qwen2-VL and Qwen2.5-VL: one run of tokens. Time is in its positions, at `positions_per_second`;
/// if that is 0, the pairs of frames are just counted.
MediaLayout lay_out_video_as_one_run(const MediaInfo& video, const Scaling& scaling,
                                     FrameSampling sampling, double positions_per_second);

/// Qwen3-VL: each pair of frames is like an image, after its time in words.
MediaLayout lay_out_video_with_timestamps(const MediaInfo& video, const Scaling& scaling,
                                          FrameSampling sampling);

}  // namespace stillframe::qwen
