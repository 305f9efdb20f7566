#pragma once

#include <span>
#include <string>
#include <vector>

#include "media/probe.h"
#include "models/layout.h"

namespace stillframe {

/// A video as a run of equal ticks, which is how families choose their frames. If its rate is
/// steady, or it is sampled already, a tick is a frame. Phones and screen recorders vary theirs,
/// and a tick is then as long as the shortest frame: ticks still stand for times, and none of the
/// frames falls between them.
class Ticks {
 public:
  /// `video` must outlive this.
  explicit Ticks(const MediaInfo& video);

  int count() const { return count_; }
  double per_second() const { return count_ / video_->duration; }
  /// On the clock of the whole video.
  double seconds_at(int tick) const;

  /// How many frames it would have if all were of its usual length. Sampling more shows nothing
  /// new.
  int usual_count() const { return usual_count_; }

  /// The frame that shows at each tick. One that shows for long may come up more than once.
  std::vector<int> frames_at(std::span<const int> ticks) const;

 private:
  int frame_at(int tick) const;

  const MediaInfo* video_;
  int count_;
  int usual_count_;
};

struct FrameSampling {
  double fps;  ///< Infinite if only the cap counts.
  int max_frames;
  int min_frames = 1;

  FrameSampling with(const MediaOptions& options) const {
    return {options.fps.value_or(fps), options.num_frames.value_or(max_frames), min_frames};
  }
};

/// Gives a layout frames at the rate, or else as many as the cap, evenly from the first to the
/// last.
void sample_evenly(MediaLayout& layout, const MediaInfo& video, FrameSampling sampling);

/// Adds to a layout that has its frames what a user should know of them. `wanted` is how many the
/// rate alone asked for.
void explain_sampling(MediaLayout& layout, FrameSampling sampling, int wanted);

}  // namespace stillframe
