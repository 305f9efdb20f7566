#pragma once

#include <memory>
#include <vector>

#include "media/image.h"

namespace stillframe {

struct TimedPicture {
  double time;
  std::shared_ptr<const Image> image;
};

/// Keeps a few of an event's frames, however long it lasts: some that are spread over it, and the
/// one with the highest score.
class EventFrames {
 public:
  void add(const TimedPicture& picture, double score);

  /// At least one, and at most `kFramesToDescribe`, in order.
  std::vector<TimedPicture> spread() const;
  const Image& best() const { return *best_.image; }
  bool empty() const { return count_ == 0; }

 private:
  std::vector<TimedPicture> kept_;  // Every `stride_`-th.
  std::int64_t stride_ = 1;
  std::int64_t count_ = 0;
  TimedPicture best_{};
  double best_score_ = 0;
};

}  // namespace stillframe
