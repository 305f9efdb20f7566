#pragma once

#include <span>
#include <vector>

#include "engine/media/item_output.h"

namespace stillframe {

struct EncodedImage {
  EncodedItem item;
  int patches_encoded;
};

/// Encodes a run of images (see `MediaItem::run_index`) with reuse, as if they were the frames of a
/// video. Each gets an `EncodedItem` of its own, with these keys.
///
/// If the images are cut into tiles, each tile is a video of its own. They go one after another, so
/// that one patch cache serves them all, which is why the images are all decoded first.
std::vector<EncodedImage> encode_image_run(const RequestContext& request,
                                           std::span<MediaItem> images,
                                           std::span<const Digest> keys);

}  // namespace stillframe
