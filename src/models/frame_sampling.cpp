#include "models/frame_sampling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace stillframe {

Ticks::Ticks(const MediaInfo& video)
    : video_(&video), count_(video.frame_count()), usual_count_(count_) {
  if (video.is_sampled) return;
  const std::vector<double>& times = video.frame_times;
  const double rate = per_second();
  bool has_constant_rate = true;
  // This is `frame_at(frame) == frame` without its search, since an hour has 100,000 frames.
  for (int frame = 0; frame < count_ && has_constant_rate; ++frame) {
    const double middle = (frame + 0.5) / rate;
    has_constant_rate =
        times[frame] <= middle && (frame + 1 == count_ || middle < times[frame + 1]);
  }
  if (has_constant_rate) return;

  std::vector<double> lengths(count_);
  for (int frame = 0; frame < count_; ++frame) {
    lengths[frame] = (frame + 1 < count_ ? times[frame + 1] : video.duration) - times[frame];
  }
  const auto count_of = [&](double length) {
    constexpr double kShortestTick = 1e-3;
    constexpr double kMaxTicks = 1 << 24;
    const double ticks = std::ceil(video.duration / std::max(length, kShortestTick) - 1e-6);
    return std::max(video.frame_count(), static_cast<int>(std::min(ticks, kMaxTicks)));
  };
  std::ranges::sort(lengths);
  count_ = count_of(lengths.front());
  usual_count_ = count_of(lengths[(lengths.size() - 1) / 2]);
}

std::vector<int> Ticks::frames_at(std::span<const int> ticks) const {
  std::vector<int> frames(ticks.size());
  std::ranges::transform(ticks, frames.begin(), [this](int tick) { return frame_at(tick); });
  return frames;
}

double Ticks::seconds_at(int tick) const {
  return video_->is_sampled ? video_->time_of(tick) : video_->start() + tick / per_second();
}

int Ticks::frame_at(int tick) const {
  if (video_->is_sampled) return tick;
  // Looks at the middle of the tick, so that a rounded timestamp still gives the right frame.
  const auto next = std::ranges::upper_bound(video_->frame_times, (tick + 0.5) / per_second());
  return static_cast<int>(next - video_->frame_times.begin()) - 1;
}

void sample_evenly(MediaLayout& layout, const MediaInfo& video, FrameSampling sampling) {
  const Ticks ticks(video);
  const double at_rate = std::floor(sampling.fps * video.duration + 1e-6);
  const int wanted = static_cast<int>(std::clamp<double>(at_rate, 1, ticks.count()));
  std::vector<int> chosen(std::min(wanted, sampling.max_frames));
  for (std::int64_t i = 1; i < std::ssize(chosen); ++i) {
    chosen[i] = static_cast<int>(i * (ticks.count() - 1) / (std::ssize(chosen) - 1));
  }
  layout.frames = ticks.frames_at(chosen);
  layout.frames.erase(std::unique(layout.frames.begin(), layout.frames.end()), layout.frames.end());
  explain_sampling(layout, sampling, wanted);
}

void explain_sampling(MediaLayout& layout, FrameSampling sampling, int wanted) {
  if (std::ssize(layout.frames) > layout.slice.frames) {
    layout.remedies.push_back({"lower", "num_frames"});
  }
  if (wanted > sampling.max_frames && std::isfinite(sampling.fps)) {
    layout.warnings.push_back(
        {.cause = fmt::format(
             "{} frames at {:g} a second are past the cap of {}, so it is sampled more sparsely",
             wanted, sampling.fps, sampling.max_frames),
         .remedies = {{"raise", "num_frames", "to sample more"},
                      {"use `stillframe watch`, which misses no second"}}});
  }
}

}  // namespace stillframe
