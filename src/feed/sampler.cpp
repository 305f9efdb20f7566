#include "feed/sampler.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace stillframe::feed {
namespace {

/// Timestamps jitter, and 60 frames at 29.97 a second take a little over two seconds. So a time is
/// allowed to be off by this share of an interval.
constexpr double kSlack = 0.05;

constexpr std::size_t kMostHeldPackets = 4096;

}  // namespace

Sampler::Sampler(std::string name, const FeedOptions& options, int threads, FeedStats& stats,
                 Viewer& viewer)
    : name_(std::move(name)),
      interval_(1 / options.fps),
      start_(options.range.start.value_or(0)),
      end_(options.range.end.value_or(INFINITY)),
      threads_(threads),
      stats_(stats),
      viewer_(viewer),
      due_(start_) {}

void Sampler::add(Packet packet) {
  if (!decoder_ || packet.track != decoder_->track()) {
    flush();
    decoder_.emplace(name_, packet.track, threads_, stats_, [this](Frame& frame) { yield(frame); });
  }
  const bool is_key = is_keyframe(*packet.data);
  const bool has_codec_parameters = packet.has_codec_parameters;
  if (is_key) {
    if (packet.time > last_keyframe_) keyframe_interval_ = packet.time - last_keyframe_;
    last_keyframe_ = packet.time;
  }
  const bool is_sample = choose(packet);
  if (is_sample) packet.time = std::max(packet.time, start_);
  const double now = packet.time;
  samples_held_ += is_sample ? 1 : 0;
  backlog_bytes_ += packet.data->size;
  backlog_.push_back({std::move(packet), is_sample});

  if (has_codec_parameters) {
    decoder_->decode_keyframe(backlog_.back().packet);  // Both of its codecs must have them.
  } else if (is_key && is_sample && look_at_keyframe()) {
    return;
  }
  const bool is_full = backlog_bytes_ > kPacketBytes || backlog_.size() > kMostHeldPackets;
  if (has_codec_parameters || is_full || decoder_->awaits_sample() ||
      (samples_held_ > 0 && !may_wait_for_keyframe(now))) {
    decode_backlog(backlog_.size());
  }
}

void Sampler::flush() {
  if (!decoder_) return;
  if (samples_held_ > 0) decode_backlog(backlog_.size());
  drop(backlog_.size());
  decoder_->drain();
}

bool Sampler::choose(const Packet& packet) {
  if (!packet.may_be_sampled || packet.until < start_ || packet.time >= end_) return false;
  const bool is_key = is_keyframe(*packet.data);
  // Samples fall into step with the keyframes, which are the cheapest frames to reach, unless there
  // are so many that any step will do.
  const bool sets_step = is_key && keyframe_interval_.value_or(interval_) > interval_ / 2;
  const bool is_due = packet.time >= due_ - (sets_step ? kSlack * interval_ : 1e-3);
  // A screen recording may hold a frame for minutes, and it must not fall between two samples.
  const bool is_held = packet.until - std::max(packet.time, start_) >= interval_;
  const bool is_awaited = is_key && samples_held_ > 0;
  if (!is_due && !is_held && !is_awaited) return false;

  if (sets_step || packet.time >= due_ + interval_) {
    due_ = packet.time + interval_;
  } else if (is_due) {
    due_ += interval_;
  }
  ++stats_.samples;
  return true;
}

bool Sampler::may_wait_for_keyframe(double now) const {
  if (!last_look_ || !keyframe_interval_ || !viewer_.is_idle()) return false;
  const double deadline = *last_look_ + (2 + kSlack) * interval_;
  return now <= deadline && last_keyframe_ + *keyframe_interval_ <= deadline;
}

bool Sampler::look_at_keyframe() {
  const std::unique_ptr<Frame> frame = decoder_->decode_keyframe(backlog_.back().packet);
  if (!frame) return false;
  backlog_.back().is_sample = false;
  if (--samples_held_ > 0 && viewer_.sees_change(*frame)) {
    const auto last = std::ranges::find(backlog_.rbegin(), backlog_.rend(), true, &Held::is_sample);
    decode_backlog(backlog_.rend() - last);
  }
  decoder_->drain();
  drop(backlog_.size() - 1);  // The keyframe stays, as the frames after it refer to it.
  yield(*frame);
  return true;
}

void Sampler::decode_backlog(std::size_t count) {
  const std::size_t kept = backlog_.size() - count;
  skip_to_keyframe(count);
  while (backlog_.size() > kept) {
    decoder_->send(backlog_.front().packet, backlog_.front().is_sample);
    drop(1);
  }
  if (decoder_->saw_damage() && !std::exchange(has_warned_of_damage_, true)) {
    viewer_.warn(
        {.subject = name_, .cause = "the video is damaged, so some frames may look wrong"});
  }
}

/// Drops what lies before the last keyframe that the first sample can be decoded from.
void Sampler::skip_to_keyframe(std::size_t limit) {
  // In an open GOP, the few packets that follow a keyframe still refer to frames before it.
  constexpr std::ptrdiff_t kLeadingPackets = 7;
  const auto sample =
      std::ranges::find(backlog_.begin(), backlog_.begin() + limit, true, &Held::is_sample);
  std::ptrdiff_t keyframe = sample - backlog_.begin() - kLeadingPackets - 1;
  while (keyframe > 0 && !is_keyframe(*backlog_[keyframe].packet.data)) --keyframe;
  // To try a keyframe takes as long as to decode several other frames.
  constexpr std::ptrdiff_t kWorthSkipping = 6;
  if (keyframe < kWorthSkipping || !decoder_->decode_keyframe(backlog_[keyframe].packet)) return;
  decoder_->drain();
  drop(keyframe);
}

void Sampler::drop(std::size_t count) {
  for (; count > 0; --count, backlog_.pop_front()) {
    backlog_bytes_ -= backlog_.front().packet.data->size;
    samples_held_ -= backlog_.front().is_sample ? 1 : 0;
  }
}

void Sampler::yield(Frame& frame) {
  if (last_look_ && frame.time() <= *last_look_) return;
  last_look_ = frame.time();
  viewer_.take(frame);
}

}  // namespace stillframe::feed
