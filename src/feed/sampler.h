#pragma once

#include <deque>
#include <optional>
#include <string>

#include "feed/frame_decoder.h"

namespace stillframe::feed {

/// Chooses `fps` packets a second as samples, and decodes lazily: packets wait in a backlog until a
/// sample needs them, and are dropped once a keyframe has made them needless.
///
/// While the viewer is idle, a sample waits too if a keyframe should come within two intervals of
/// the last look. If that keyframe shows no change, the sample is never decoded. If it does, the
/// sampler goes back for it. So whatever lasts two intervals is seen, and is timed to one.
///
///     packets   K . . s . . K . . s . . K . . s . . K      K keyframe, s other sample
///     scene     ~~~~~~~~~~~~~~~~~ a car comes ~~~~~~~
///     decoded   K           K . . s     K . . s     K
class Sampler {
 public:
  Sampler(std::string name, const FeedOptions& options, int threads, FeedStats& stats,
          Viewer& viewer);

  void add(Packet packet);
  /// Yields every sample that is left. The next packet must be a keyframe.
  void flush();

  bool has_yielded() const { return last_look_.has_value(); }

 private:
  struct Held {
    Packet packet;
    bool is_sample;
  };

  bool choose(const Packet& packet);
  bool may_wait_for_keyframe(double now) const;
  /// Yields the keyframe at the end of the backlog, if it can be decoded on its own.
  bool look_at_keyframe();
  /// Decodes the first `count` packets of the backlog.
  void decode_backlog(std::size_t count);
  void skip_to_keyframe(std::size_t limit);
  void drop(std::size_t count);
  void yield(Frame& frame);

  std::string name_;
  double interval_;
  double start_;
  double end_;
  int threads_;
  FeedStats& stats_;
  Viewer& viewer_;
  std::optional<FrameDecoder> decoder_;

  std::deque<Held> backlog_;
  std::int64_t backlog_bytes_ = 0;
  int samples_held_ = 0;
  double due_;
  std::optional<double> last_look_;
  double last_keyframe_ = 0;
  std::optional<double> keyframe_interval_;
  bool has_warned_of_damage_ = false;
};

}  // namespace stillframe::feed
