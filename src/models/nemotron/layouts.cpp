#include "models/nemotron/layouts.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "media/resize.h"

namespace stillframe::nemotron {
namespace {

constexpr Filter kFilter = Filter::kBicubic;

/// The grid, in tiles, whose aspect ratio is closest to the image's. In a tie, a larger grid wins
/// if the image has more than half as many pixels as it.
Size choose_grid(Size size, int tile_size, int max_tiles) {
  const double aspect = static_cast<double>(size.width) / size.height;
  const double filled = static_cast<double>(size.width) * size.height / tile_size / tile_size;
  Size best{1, 1};
  double best_gap = std::numeric_limits<double>::infinity();
  for (int tiles = 1; tiles <= max_tiles; ++tiles) {
    for (int across = 1; across <= tiles; ++across) {
      if (tiles % across != 0) continue;
      const Size grid{across, tiles / across};
      const double gap = std::abs(aspect - static_cast<double>(grid.width) / grid.height);
      if (gap < best_gap || (gap == best_gap && 2 * filled > tiles)) {
        best = grid;
        best_gap = gap;
      }
    }
  }
  return best;
}

void add_tiles(MediaLayout& layout, int count) {
  layout.add_markup("<img>");
  for (int i = 0; i < count; ++i) layout.add_slices();
  layout.add_markup("</img>");
}

}  // namespace

MediaLayout lay_out_image(Size size, SliceShape tile, Tiling tiling) {
  const int side = tile.pixels.width;
  const Size grid = choose_grid(size, side, tiling.max_tiles);
  const int tiles = grid.width * grid.height;
  const bool has_thumbnail = tiling.has_thumbnail && tiles > 1;

  MediaLayout layout{.slice = tile};
  add_tiles(layout, tiles + (has_thumbnail ? 1 : 0));
  if (tiles > 1) layout.remedies = {{"lower", "max_num_tiles"}};
  layout.preprocess = [=](const Image& image) {
    const Image whole = resize(image, {grid.width * side, grid.height * side}, kFilter);
    std::vector<Image> slices;
    slices.reserve(tiles + 1);
    for (int i = 0; i < tiles; ++i) {
      slices.push_back(crop(whole, i % grid.width * side, i / grid.width * side, tile.pixels));
    }
    if (has_thumbnail) slices.push_back(resize(image, tile.pixels, kFilter));
    return slices;
  };
  return layout;
}

MediaLayout lay_out_video(const MediaInfo& video, SliceShape tile, FrameSampling sampling) {
  MediaLayout layout{.slice = tile};
  sample_evenly(layout, video, sampling);
  for (std::size_t i = 0; i < layout.frames.size(); ++i) {
    layout.add_markup(fmt::format("{}Frame {} sampled at {:.2f} seconds: ", i > 0 ? "\n" : "",
                                  i + 1, video.time_of(layout.frames[i])));
    add_tiles(layout, 1);
  }
  layout.preprocess = [tile](const Image& frame) {
    return only(resize(frame, tile.pixels, kFilter));
  };
  return layout;
}

}  // namespace stillframe::nemotron
