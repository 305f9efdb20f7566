#pragma once

#include "media/probe.h"
#include "media/resize.h"
#include "models/frame_sampling.h"
#include "models/layout.h"

namespace stillframe::qwen {

/// The image or video processor's settings for resizing.
struct Scaling {
  double min_pixels;
  double max_pixels;
  Filter filter;
  int patch_size;
  int merge_size;
  int frames;  ///< temporal_patch_size: the frames in one slice.
  bool is_low_detail = false;
};

/// transformers' `smart_resize`: the nearest size that is a whole number of tokens on each side and
/// has an area within the pixel limits. With several `frames`, the limits apply to their total
/// area. Fails if the aspect ratio is above 200.
Size smart_resize(Size size, const Scaling& scaling, int frames = 1);

/// An upper bound for any image or video of up to `frames` frames that is no larger than `source`.
MediaExtent largest_extent(const Scaling& scaling, std::optional<Size> source, int frames,
                           bool frames_share_pixels);

MediaLayout lay_out_image(Size size, const Scaling& scaling);

/// Qwen2-VL and Qwen2.5-VL: the video is one run of tokens, and time is encoded in M-RoPE's
/// temporal position. That advances by `positions_per_second` (Qwen2.5-VL's tokens_per_second), or,
/// if that is 0, by one for each pair of frames.
MediaLayout lay_out_video_as_one_run(const MediaInfo& video, const Scaling& scaling,
                                     FrameSampling sampling, double positions_per_second);

/// Qwen3-VL: each pair of frames is laid out like an image, after a timestamp: "<1.5 seconds>".
MediaLayout lay_out_video_with_timestamps(const MediaInfo& video, const Scaling& scaling,
                                          FrameSampling sampling);

}  // namespace stillframe::qwen
