#include "models/patch_cache.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/indices.h"

namespace stillframe {

std::int64_t PatchCache::bytes_per_page(const VisionEncoder& encoder, const Platform& platform) {
  const nn::KvLayout layout = encoder.kv_layout();
  return layout.layers * platform.kv_bytes(layout.layer_shape(1)) +
         std::int64_t{sizeof(float)} * kPageSize * encoder.patch_width();
}

int PatchCache::count_encoded(int given, int all) {
  return given + std::min({given, all / 16, all - given});
}

PatchCache::PatchCache(const VisionEncoder& encoder, Platform& platform, SliceShape shape)
    : encoder_(encoder),
      platform_(platform),
      shape_(shape),
      by_token_(shape.patches_by_token()),
      token_of_(shape.patches()),
      pages_(indices_below(encoder.pages_for(shape.patches()))),
      kv_(platform, encoder.kv_layout(), static_cast<int>(pages_.size())),
      squared_lengths_(shape.patches()) {
  for (int i = 0; i < shape.patches(); ++i) token_of_[by_token_[i]] = i / shape.token_patches();
}

Tensor PatchCache::encode(std::span<const Image> frames, std::vector<int>& patches) {
  expect(outputs_ || std::ssize(patches) == shape_.patches(), "a whole slice first");
  if (patches.empty()) return rows_;
  add_longest(patches);

  const SlicePatches slice{frames, patches, pages_};
  const Tensor fresh = encoder_.encode({&slice, 1}, kv_);
  measure(patches, fresh);
  if (std::ssize(patches) == shape_.patches()) {
    outputs_ = fresh;
    rows_ = encoder_.project(outputs_, by_token_);
  } else {
    platform_.scatter(outputs_, patches, fresh);
    project_tokens_over(patches);
  }
  return rows_;
}

void PatchCache::project_tokens_over(std::span<const int> patches) {
  std::vector<int> tokens;
  for (const int patch : patches) tokens.push_back(token_of_[patch]);
  std::ranges::sort(tokens);
  tokens.erase(std::ranges::unique(tokens).begin(), tokens.end());

  const int each = shape_.token_patches();
  std::vector<int> by_token;
  for (const int token : tokens) {
    std::copy_n(by_token_.begin() + token * each, each, std::back_inserter(by_token));
  }
  platform_.scatter(rows_, tokens, encoder_.project(outputs_, by_token));
}

void PatchCache::add_longest(std::vector<int>& patches) const {
  const int given = static_cast<int>(patches.size());
  std::vector<int> others;
  std::ranges::set_difference(indices_below(shape_.patches()), patches, std::back_inserter(others));
  const auto end = others.begin() + (count_encoded(given, shape_.patches()) - given);
  std::ranges::nth_element(others, end, {},
                           [&](int patch) { return std::pair(-squared_lengths_[patch], patch); });
  patches.insert(patches.end(), others.begin(), end);
  std::ranges::sort(patches);
}

void PatchCache::measure(std::span<const int> patches, const Tensor& outputs) {
  const std::vector<float> values = platform_.download(outputs);
  auto row = values.begin();
  for (const int patch : patches) {
    const float sum = std::transform_reduce(row, row + outputs.columns(), row, 0.0F);
    squared_lengths_[patch] = std::isnan(sum) ? 0 : sum;  // A NaN has no place in an order.
    row += outputs.columns();
  }
}

}  // namespace stillframe
