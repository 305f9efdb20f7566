#include "models/smolvlm/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/numbers.h"
#include "models/smolvlm/number_words.h"

namespace stillframe::smolvlm {
namespace {

constexpr std::string_view kBoundary = "<fake_token_around_image>";
constexpr int kMaxEdge = 4096;

/// Scales `size` to a new long side. The short side keeps the aspect ratio, and is then rounded up
/// to a multiple of `short_multiple`.
Size with_long_side(Size size, int long_side, int short_multiple) {
  // The order of operations is transformers', since a rounding error can change the number of
  // tiles.
  const double aspect = static_cast<double>(size.width) / size.height;
  const bool wide = size.width >= size.height;
  const int exact = static_cast<int>(wide ? long_side / aspect : long_side * aspect);
  const int short_side = std::max(1, round_up(exact, short_multiple));
  return wide ? Size{long_side, short_side} : Size{short_side, long_side};
}

Size scaled(Size size, const Scaling& scaling) {
  return with_long_side(size, std::min(scaling.longest_edge, kMaxEdge), 2);
}

Size stretched_to_tiles(Size size, int tile) {
  const Size stretched =
      with_long_side(size, round_up(std::max(size.width, size.height), tile), tile);
  return {std::max(stretched.width, tile), std::max(stretched.height, tile)};
}

void add_global_image(MediaLayout& layout) {
  layout.add_markup(fmt::format("{}<global-img>", kBoundary));
  layout.add_slices();
  layout.add_markup(kBoundary);
}

std::vector<int> sample_ticks(const Ticks& ticks, double duration, int count,
                              FrameSampling sampling) {
  int first = 0;
  int last = ticks.count() - 1;
  // As in transformers (`skip_secs`), the first and last second of a long video are skipped.
  if (duration - 2 > sampling.max_frames * sampling.fps) {
    const int after_start = static_cast<int>(ticks.per_second());
    const int before_end = std::min(last, static_cast<int>(ticks.count() - ticks.per_second()));
    if (after_start < before_end) std::tie(first, last) = std::pair(after_start, before_end);
  }
  std::vector<int> indices{first};
  if (count == 1) return indices;
  const double step = static_cast<double>(last - first) / (count - 1);
  for (int i = 1; i < count - 1; ++i) {
    const double offset = i * step;  // Separate, so that no FMA rounds the sum differently.
    indices.push_back(static_cast<int>(offset + first));
  }
  indices.push_back(last);
  return indices;
}

/// Rounds down, except that a value a rounding error below a whole second counts as that second.
int whole_seconds(double seconds) { return static_cast<int>(seconds + 1e-6); }

}  // namespace

MediaLayout lay_out_image(Size size, const Scaling& scaling, bool split) {
  const Size tile = scaling.slice.pixels;
  const Size first_step = scaled(size, scaling);
  const Size whole = split ? stretched_to_tiles(first_step, tile.width) : tile;
  const int rows = whole == tile ? 0 : whole.height / tile.height;
  const int columns = whole.width / tile.width;

  MediaLayout layout{.slice = scaling.slice};
  for (int row = 1; row <= rows; ++row) {
    for (int column = 1; column <= columns; ++column) {
      layout.add_markup(fmt::format("{}<row_{}_col_{}>", kBoundary, row, column));
      layout.add_slices();
    }
    layout.add_markup(row < rows ? "\n" : "\n\n");
  }
  add_global_image(layout);
  if (rows > 0) {
    layout.remedies = {{"set", "do_image_splitting", "to false"}};
  }

  layout.preprocess = [=, filter = scaling.filter](const Image& image) {
    const Image stretched = resize(resize(image, first_step, filter), whole, filter);
    std::vector<Image> slices;
    slices.reserve(rows * columns + 1);
    for (int i = 0; i < rows * columns; ++i) {
      slices.push_back(crop(stretched, i % columns * tile.width, i / columns * tile.height, tile));
    }
    slices.push_back(resize(stretched, tile, filter));
    return slices;
  };
  return layout;
}

MediaLayout lay_out_video(const MediaInfo& video, const Scaling& scaling, FrameSampling sampling) {
  MediaLayout layout{.slice = scaling.slice};
  const Ticks ticks(video);
  const double at_rate = std::nearbyint(sampling.fps * video.duration);
  const int wanted = static_cast<int>(std::clamp<double>(at_rate, 1, ticks.count()));
  const int count = std::min(wanted, sampling.max_frames);
  layout.frames = ticks.frames_at(sample_ticks(ticks, video.duration, count, sampling));
  layout.frames.erase(std::unique(layout.frames.begin(), layout.frames.end()), layout.frames.end());
  explain_sampling(layout, sampling, wanted);

  const int length = whole_seconds(video.whole_duration());
  layout.add_markup(fmt::format(
      "You are provided the following series of {} frames from a {}:{:02}:{:02} [H:MM:SS] video.\n",
      number_words(static_cast<int>(layout.frames.size())), length / 3600, length / 60 % 60,
      length % 60));
  for (const int frame : layout.frames) {
    const int time = whole_seconds(video.time_of(frame));
    layout.add_markup(fmt::format("\nFrame from {:02}:{:02}:", time / 60, time % 60));
    add_global_image(layout);
  }
  layout.add_markup("\n\n");

  const std::array steps{scaled(video.size, scaling), scaling.slice.pixels};
  layout.preprocess = [steps, filter = scaling.filter](const Image& frame) {
    return only(resize_through(frame, steps, filter));
  };
  return layout;
}

}  // namespace stillframe::smolvlm
