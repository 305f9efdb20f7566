#include "engine/encoder.h"

#include "base/indices.h"
#include "base/numbers.h"

namespace stillframe {

std::vector<float> Encoder::encode(std::span<const Image> frames, SliceShape shape) {
  if (const int pages = ceil_div(shape.patches(), kPageSize); pages > std::ssize(pages_)) {
    kv_ = nn::KvCache::scratch(platform_, tower_.kv_layout(), pages);
    pages_ = indices_below(pages);
  }
  const std::vector<int> patches = indices_below(shape.patches());
  const SlicePatches slice{frames, patches, pages_};
  return platform_.download(tower_.project(tower_.encode({&slice, 1}, *kv_), shape.patch_grid()));
}

}  // namespace stillframe
