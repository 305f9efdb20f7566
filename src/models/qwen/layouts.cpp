#include "models/qwen/layouts.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"

// To pick the same sizes and frames as transformers, this file keeps its order of floating-point
// operations, and rounds ties to even as Python does.

namespace stillframe::qwen {
namespace {

constexpr double kMaxAspect = 200;

/// A layout with its slice shape and resizing, but no slices yet. min_pixels and max_pixels are
/// totals over `frames` pictures.
MediaLayout empty_layout(Size source, Scaling scaling, int frames, int frames_per_slice) {
  if (scaling.is_low_detail) {
    constexpr double kLowDetailPixels = 512 * 512;  // Per picture, as in OpenAI's API.
    scaling.max_pixels = std::min(scaling.max_pixels, frames * kLowDetailPixels);
    scaling.min_pixels = std::min(scaling.min_pixels, scaling.max_pixels);
  }
  const Size size = smart_resize(source, scaling, frames);
  MediaLayout layout{.slice = {size, scaling.patch_size, scaling.merge_size, frames_per_slice}};
  layout.preprocess = [size, filter = scaling.filter](const Image& picture) {
    return only(resize(picture, size, filter));
  };

  constexpr int kFewTokens = 4;
  constexpr std::int64_t kModestArea = 1'000'000;
  const std::int64_t area = std::int64_t{size.width} * size.height;
  const char* const scope = frames > 1 ? "the whole clip" : "each picture";
  if (layout.grid().group_size() > kFewTokens) {
    layout.remedies.push_back(
        {"lower", "max_pixels",
         fmt::format("to {} for {}", std::min(area / 4, kModestArea) * frames, scope)});
  } else if (std::int64_t{source.width} * source.height > 64 * area) {
    layout.warnings.push_back(
        {.option = "max_pixels",
         .cause = fmt::format("is {:.0f} pixels for {}, so it is shrunk to {}x{}",
                              scaling.max_pixels, scope, size.width, size.height)});
  }
  return layout;
}

/// The number of frames that `fps` asks for: at least `min_frames`, but no more than the video has.
int frames_at_rate(const Ticks& ticks, FrameSampling sampling) {
  const double at_rate = ticks.count() / ticks.per_second() * sampling.fps;
  return static_cast<int>(
      std::min<double>(std::max<double>(at_rate, sampling.min_frames), ticks.usual_count()));
}

void set_frames(MediaLayout& layout, const Ticks& ticks, std::span<const int> sampled,
                FrameSampling sampling) {
  layout.frames = ticks.frames_at(sampled);
  explain_sampling(layout, sampling, frames_at_rate(ticks, sampling));
}

}  // namespace

Size smart_resize(Size size, const Scaling& scaling, int frames) {
  const double width = size.width;
  const double height = size.height;
  if (const double aspect = std::max(width / height, height / width); aspect > kMaxAspect) {
    fail("{}x{} has an aspect ratio of {:.0f}, and this model takes at most {}", width, height,
         std::ceil(aspect), kMaxAspect);
  }
  const double token = scaling.patch_size * scaling.merge_size;
  const auto snapped = [&](const auto& tokens_along) {
    const double across = std::max(1.0, tokens_along(width)) * token;
    const double down = std::max(1.0, tokens_along(height)) * token;
    if (across * down > kMaxPixels) {
      fail("the pixel limits would make it {}x{}, which is past {} pixels", across, down,
           kMaxPixels);
    }
    return Size{static_cast<int>(across), static_cast<int>(down)};
  };
  const auto nearest = [&](double side) { return std::nearbyint(side / token); };

  const double counted_frames =
      frames == 1 ? 1
                  : std::nearbyint(static_cast<double>(frames) / scaling.frames) * scaling.frames;
  const double rounded_area = counted_frames * nearest(width) * token * nearest(height) * token;
  const double area = frames * height * width;
  if (rounded_area > scaling.max_pixels) {
    const double shrink = std::sqrt(area / scaling.max_pixels);
    // A thin picture's short side cannot go below one token, so its long side is capped instead.
    const double max_tokens = scaling.max_pixels / (frames * token * token);
    return snapped(
        [&](double side) { return std::floor(std::min(side / shrink / token, max_tokens)); });
  }
  if (rounded_area < scaling.min_pixels) {
    const double stretch = std::sqrt(scaling.min_pixels / area);
    return snapped([&](double side) { return std::ceil(side * stretch / token); });
  }
  return snapped(nearest);
}

MediaExtent largest_extent(const Scaling& scaling, std::optional<Size> source, int frames,
                           bool frames_share_pixels) {
  const int token = scaling.patch_size * scaling.merge_size;
  // Uses the limit itself: rounding leaves any one example, such as a square, somewhat below it.
  double area = std::min<double>(scaling.max_pixels, kMaxPixels);
  if (source) {
    const double rounded = 1.0 * round_up(source->width, token) * round_up(source->height, token);
    area = std::min(area, std::max(rounded, 2 * scaling.min_pixels));
  }
  const int depth = frames > 1 ? scaling.frames : 1;
  const int slices = (frames - 1) / depth + 1;
  const double all =
      frames_share_pixels ? std::min(area * slices, scaling.max_pixels / depth) : area * slices;
  const int token_patches = scaling.merge_size * scaling.merge_size;
  const auto patches_in = [&](double pixels) {
    return token_patches * static_cast<std::int64_t>(std::max(1.0, pixels / (token * token)));
  };
  return {.slice_patches = patches_in(std::min(area, all)),
          .patches = patches_in(all),
          .patch_pixels = depth * scaling.patch_size * scaling.patch_size,
          .token_patches = token_patches};
}

MediaLayout lay_out_image(Size size, const Scaling& scaling) {
  MediaLayout layout = empty_layout(size, scaling, 1, 1);
  layout.add_slices();
  return layout;
}

MediaLayout lay_out_video_as_one_run(const MediaInfo& video, const Scaling& scaling,
                                     FrameSampling sampling, double positions_per_second) {
  const Ticks ticks(video);
  const int capped = std::min(frames_at_rate(ticks, sampling), sampling.max_frames);
  const bool pads = capped < scaling.frames || video.is_sampled;
  const int count = pads ? capped : capped - capped % scaling.frames;
  const double step = static_cast<double>(ticks.count()) / count;
  std::vector<int> sampled(count);
  for (int i = 0; i < count; ++i) {
    sampled[i] = std::min(static_cast<int>(static_cast<float>(i * step)), ticks.count() - 1);
  }
  MediaLayout layout = empty_layout(video.size, scaling, 1, scaling.frames);
  set_frames(layout, ticks, sampled, sampling);

  const double slice_seconds = scaling.frames * video.duration / count;
  const double per_slice = positions_per_second > 0 ? slice_seconds * positions_per_second : 1;
  // An excerpt keeps the positions that it has in the whole video, since they tell the model the
  // time.
  const double first = video.start() * positions_per_second;
  std::vector<int> times(ceil_div(count, scaling.frames));
  constexpr double kMaxPosition = 1 << 24;  // Above this, float32 cannot hold every integer.
  if (first + per_slice * static_cast<double>(times.size()) > kMaxPosition) {
    fail("{:.0f} s is too long for this model's positions", video.start() + video.duration);
  }
  // The step stays fractional, and only each position is truncated. The 1e-9 stops a value that is
  // a rounding error below an integer from dropping to the one before.
  for (int i = 0; i < std::ssize(times); ++i) {
    times[i] = static_cast<int>(first + i * per_slice + 1e-9);
  }
  layout.add_slices(std::move(times));
  return layout;
}

MediaLayout lay_out_video_with_timestamps(const MediaInfo& video, const Scaling& scaling,
                                          FrameSampling sampling) {
  const Ticks ticks(video);
  const int count = std::min(frames_at_rate(ticks, sampling), sampling.max_frames);
  const double step = static_cast<double>(ticks.count() - 1) / std::max(count - 1, 1);
  std::vector<int> sampled(count);
  for (int i = 0; i < count; ++i) sampled[i] = static_cast<int>(std::nearbyint(i * step));

  // A frame with a side shorter than one token is first scaled up until that side is one token.
  const double token = scaling.patch_size * scaling.merge_size;
  const double scale = std::max({1.0, token / video.size.width, token / video.size.height});
  const Size start{static_cast<int>(video.size.width * scale),
                   static_cast<int>(video.size.height * scale)};
  MediaLayout layout =
      empty_layout(start, scaling, std::max(count, scaling.frames), scaling.frames);
  set_frames(layout, ticks, sampled, sampling);

  // The template's own <|vision_start|> and <|vision_end|> stay around the whole video, as in
  // transformers since 5.10.
  for (int first = 0; first < count; first += scaling.frames) {
    const int last = std::min(first + scaling.frames, count) - 1;
    const double time = (ticks.seconds_at(sampled[first]) + ticks.seconds_at(sampled[last])) / 2;
    layout.add_markup(fmt::format("<{:.1f} seconds><|vision_start|>", time));
    layout.add_slices();
    layout.add_markup("<|vision_end|>");
  }
  return layout;
}

}  // namespace stillframe::qwen
