#include "models/layout.h"

#include <algorithm>

namespace stillframe {

std::vector<int> SliceShape::patches_by_token() const {
  const Size grid = patch_grid();
  std::vector<int> order;
  for (int top = 0; top < grid.height; top += merge_size) {
    for (int left = 0; left < grid.width; left += merge_size) {
      for (int i = 0; i < token_patches(); ++i) {
        order.push_back((top + i / merge_size) * grid.width + left + i % merge_size);
      }
    }
  }
  return order;
}

void MediaLayout::warn_of_unused(const MediaOptions& options,
                                 std::initializer_list<SizeOption> used) {
  const auto check = [&](const auto& value, SizeOption option, const std::string& name,
                         const std::string& alias = {}) {
    if (value && std::ranges::count(used, option) == 0) {
      const std::string also = alias.empty() ? "" : "(or " + alias + ") ";
      warnings.push_back({.option = name, .cause = also + "does not apply to this model"});
    }
  };
  using enum SizeOption;
  check(options.split_images, kSplit, "do_image_splitting", "do_pan_and_scan");
  check(options.max_tiles, kMaxTiles, "max_num_tiles", "pan_and_scan_max_num_crops");
  check(options.min_tile_edge, kPanAndScan, "pan_and_scan_min_crop_size");
  check(options.min_aspect_to_split, kPanAndScan, "pan_and_scan_min_ratio_to_activate");
  check(options.min_pixels, kPixels, "min_pixels");
  check(options.max_pixels, kPixels, "max_pixels");
  check(options.shortest_edge, kShortestEdge, "shortest_edge");
  check(options.longest_edge, kLongestEdge, "longest_edge");
  check(options.max_soft_tokens, kSoftTokens, "max_soft_tokens");
}

}  // namespace stillframe
