#include "engine/watch/event_frames.h"

#include "engine/memory/watch_needs.h"

namespace stillframe {

void EventFrames::add(const TimedPicture& picture, double score) {
  if (empty() || score > best_score_) {
    best_ = picture;
    best_score_ = score;
  }
  if (!empty() && picture.time <= kept_.back().time) return;
  if (count_++ % stride_ != 0) return;
  kept_.push_back(picture);
  if (kept_.size() < 2 * kFramesToDescribe - 1) return;
  for (int i = 0; i < kFramesToDescribe; ++i) kept_[i] = kept_[2 * i];
  kept_.resize(kFramesToDescribe);
  stride_ *= 2;
}

std::vector<TimedPicture> EventFrames::spread() const {
  if (kept_.size() <= kFramesToDescribe) return kept_;
  std::vector<TimedPicture> chosen;
  chosen.reserve(kFramesToDescribe);
  for (std::size_t i = 0; i < kFramesToDescribe; ++i) {
    chosen.push_back(kept_[i * (kept_.size() - 1) / (kFramesToDescribe - 1)]);
  }
  return chosen;
}

}  // namespace stillframe
