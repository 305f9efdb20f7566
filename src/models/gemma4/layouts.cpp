#include "models/gemma4/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/frame_sampling.h"

namespace stillframe::gemma4 {
namespace {

Size fit_to_tokens(Size source, const Scaling& scaling) {
  const int side = scaling.token_side();
  const double area = static_cast<double>(scaling.tokens) * side * side;
  const double factor = std::sqrt(area / (static_cast<double>(source.width) * source.height));
  const auto tokens_along = [&](int length, int other) {
    if (std::floor(factor * other / side) == 0) return std::min(length / other, scaling.tokens);
    return std::max(static_cast<int>(factor * length / side), 1);
  };
  return {side * std::max(tokens_along(source.width, source.height), 1),
          side * std::max(tokens_along(source.height, source.width), 1)};
}

MediaLayout start_layout(Size source, const Scaling& scaling) {
  const Size size = fit_to_tokens(source, scaling);
  return {.slice = scaling.slice_of(size), .preprocess = [=](const Image& picture) {
            return only(resize(picture, size, scaling.filter));
          }};
}

void add_picture(MediaLayout& layout) {
  layout.add_markup("<|image>");
  layout.add_slices();
  layout.add_markup("<image|>");
}

}  // namespace

MediaLayout lay_out_image(Size size, const Scaling& scaling) {
  MediaLayout layout = start_layout(size, scaling);
  add_picture(layout);
  return layout;
}

MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling, std::optional<double> fps,
                          int max_frames) {
  const Ticks ticks(video);
  const auto count_at = [&](double rate) {
    return static_cast<int>(
        std::clamp<double>(std::floor(rate * video.duration + 1e-6), 1, ticks.count()));
  };
  std::vector<int> chosen(std::min(count_at(fps.value_or(INFINITY)), max_frames));
  for (std::int64_t i = 0; i < std::ssize(chosen); ++i) {
    chosen[i] = static_cast<int>(i * ticks.count() / std::ssize(chosen));
  }
  MediaLayout layout = start_layout(video.size, scaling);
  layout.frames = ticks.frames_at(chosen);
  layout.frames.erase(std::ranges::unique(layout.frames).begin(), layout.frames.end());
  // A clip is said to be thinned once it gets less than a frame a second.
  explain_sampling(layout, {fps.value_or(1), max_frames}, count_at(fps.value_or(1)));

  for (const int frame : layout.frames) {
    const auto seconds = static_cast<std::int64_t>(video.time_of(frame) + 1e-6);
    layout.add_markup(
        fmt::format("{}{:02}:{:02} ", layout.slices > 0 ? " " : "", seconds / 60, seconds % 60));
    add_picture(layout);
  }
  return layout;
}

}  // namespace stillframe::gemma4
