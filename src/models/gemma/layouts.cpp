#include "models/gemma/layouts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/numbers.h"

namespace stillframe::gemma {
namespace {

struct Crop {
  int left;
  int top;
  Size size;
};

/// Divides the long side into equal crops, of which the last may be shorter. Returns none if pan
/// and scan does not apply.
std::vector<Crop> pan_and_scan(Size size, const PanAndScan& cropping) {
  const auto [short_side, long_side] = std::minmax(size.width, size.height);
  const double aspect = static_cast<double>(long_side) / short_side;
  if (!cropping.enabled || aspect < cropping.min_ratio_to_activate) return {};
  const int fitting = std::min<int>(long_side / cropping.min_crop_size, std::lround(aspect));
  const int length = ceil_div(long_side, std::min(cropping.max_num_crops, std::max(2, fitting)));
  if (std::min(length, short_side) < cropping.min_crop_size) return {};

  std::vector<Crop> crops;
  for (int start = 0; start < long_side; start += length) {
    const int own = std::min(length, long_side - start);
    crops.push_back(size.width >= size.height ? Crop{start, 0, {own, short_side}}
                                              : Crop{0, start, {short_side, own}});
  }
  return crops;
}

void add_view(MediaLayout& layout) {
  layout.add_markup("\n\n<start_of_image>");
  layout.add_slices();
  layout.add_markup("<end_of_image>\n\n");
}

}  // namespace

MediaLayout lay_out_image(Size size, const View& view, const PanAndScan& cropping) {
  const std::vector<Crop> crops = pan_and_scan(size, cropping);
  MediaLayout layout{.slice = view.slice};
  if (!crops.empty()) {
    layout.add_markup("Here is the original image ");
    layout.remedies = {{"set", "do_pan_and_scan", "to false"}};
  }
  add_view(layout);
  for (std::size_t i = 0; i < crops.size(); ++i) {
    layout.add_markup(i == 0 ? " and here are some crops to help you see better " : " ");
    add_view(layout);
  }

  layout.preprocess = [crops, view](const Image& image) {
    std::vector views{resize(image, view.slice.pixels, view.filter)};
    for (const auto& [left, top, part] : crops) {
      views.push_back(resize(crop(image, left, top, part), view.slice.pixels, view.filter));
    }
    return views;
  };
  return layout;
}

MediaLayout lay_out_video(const MediaInfo& video, const View& view, FrameSampling sampling) {
  MediaLayout layout{.slice = view.slice};
  sample_evenly(layout, video, sampling);
  for (const int frame : layout.frames) {
    layout.add_markup(fmt::format("Frame at {:.2f} seconds:", video.time_of(frame)));
    add_view(layout);
  }
  layout.preprocess = [view](const Image& frame) {
    return only(resize(frame, view.slice.pixels, view.filter));
  };
  return layout;
}

}  // namespace stillframe::gemma
