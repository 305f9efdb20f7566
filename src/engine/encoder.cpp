#include "engine/encoder.h"

#include <numeric>

#include "base/numbers.h"

namespace stillframe {
namespace {

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

std::vector<float> Encoder::encode(std::span<const Image> frames, SliceShape shape) {
  if (const int pages = ceil_div(shape.patches(), kPageSize); pages > std::ssize(pages_)) {
    kv_ = nn::KvCache::scratch(platform_, tower_.kv_layout(), pages);
    pages_ = first_numbers(pages);
  }
  const std::vector<int> patches = first_numbers(shape.patches());
  const SlicePatches slice{frames, patches, pages_};
  return platform_.download(tower_.project(tower_.encode({&slice, 1}, *kv_), shape.patch_grid()));
}

}  // namespace stillframe
