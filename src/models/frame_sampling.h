#pragma once

#include <span>
#include <string>
#include <vector>

#include "media/probe.h"
#include "models/layout.h"

namespace stillframe {

/// A video on a constant-rate clock. Frame sampling in transformers assumes a constant frame rate,
/// so families pick evenly spaced ticks here and then ask which frames those are.
///
/// If the rate is constant, or the sender has already sampled the video, a tick is a frame. Phones
/// and screen recorders have a variable frame rate. A tick is then as long as the shortest frame,
/// so that equal steps in ticks are equal steps in time and every frame has a tick.
class Ticks {
 public:
  /// `video` must outlive this.
  explicit Ticks(const MediaInfo& video);

  int count() const { return count_; }
  double per_second() const { return count_ / video_->duration; }
  /// Counted from the start of the whole video, even if this is an excerpt.
  double seconds_at(int tick) const;

  /// The number of frames that the video would have if all were as long as its median frame.
  /// Sampling more than this would mostly repeat frames.
  int usual_count() const { return usual_count_; }

  /// The frame that is on screen at each tick. A long frame may be listed more than once.
  std::vector<int> frames_at(std::span<const int> ticks) const;

 private:
  int frame_at(int tick) const;

  const MediaInfo* video_;
  int count_;
  int usual_count_;
};

struct FrameSampling {
  double fps;  ///< Infinite to sample by `max_frames` alone.
  int max_frames;
  int min_frames = 1;

  FrameSampling with(const MediaOptions& options) const {
    return {options.fps.value_or(fps), options.num_frames.value_or(max_frames), min_frames};
  }
};

/// Uniform sampling: sets `layout.frames` to `fps` frames a second, or to `max_frames` if that is
/// fewer, evenly spaced from the first frame to the last.
void sample_evenly(MediaLayout& layout, const MediaInfo& video, FrameSampling sampling);

/// Adds the warnings and remedies that concern sampling, once `layout.frames` is set. `wanted` is
/// the number of frames that `fps` asked for, before the cap.
void explain_sampling(MediaLayout& layout, FrameSampling sampling, int wanted);

}  // namespace stillframe
