#include "engine/memory/watch_needs.h"

#include "base/error.h"
#include "feed/feed.h"

namespace stillframe {

SliceShape watched_slice(const Family& family, Size source) {
  const MediaLayout layout = family.lay_out({.size = source}, watched_image_options());
  expect(layout.slices == 1, "one view of an image in low detail");
  return layout.slice;
}

WatchNeeds watch_needs(const MemoryPlan& memory, Size source, SliceShape slice, int described,
                       int threads) {
  const MediaExtent extent = slice.extent(1);
  const std::int64_t encoding =
      memory.costs.patch_cache(extent) + memory.costs.embeddings(extent.tokens());
  // The current picture and its copies for the encoder, and those that wait for a description.
  const std::int64_t pictures = std::int64_t{feed::Frame::kPicturePixels} * kPixelBytes *
                                (6 + 2 * kFramesToDescribe * described);
  // A second decoder looks at keyframes.
  const std::int64_t decoding = decoding_bytes(MediaKind::kVideo, source, threads + 1);
  const std::int64_t on_host = 2 * feed::kPacketBytes + decoding + pictures;
  return memory.device_limit ? WatchNeeds{on_host, encoding} : WatchNeeds{on_host + encoding};
}

}  // namespace stillframe
