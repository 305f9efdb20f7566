#include "models/patch_cache.h"

#include <algorithm>
#include <cmath>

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
      squared_norms_(shape.patches()) {
  for (int i = 0; i < shape.patches(); ++i) token_of_[by_token_[i]] = i / shape.token_patches();
}

nn::Resumable PatchCache::encode(std::span<const Image> frames, std::vector<int>& patches) {
  expect(outputs_ || std::ssize(patches) == shape_.patches(), "a whole slice first");
  if (patches.empty()) co_return embeddings_;
  add_high_norm_patches(patches);

  const SlicePatches slice{frames, patches, pages_};
  const Tensor fresh = co_await encoder_.encode({&slice, 1}, kv_);
  record_norms(patches, fresh);
  if (std::ssize(patches) == shape_.patches()) {
    outputs_ = fresh;
    co_return embeddings_ = co_await encoder_.project(outputs_, by_token_);
  }

  platform_.scatter(outputs_, patches, fresh);
  const std::vector<int> tokens = tokens_over(patches);
  const int each = shape_.token_patches();
  std::vector<int> by_token;
  for (const int token : tokens) {
    std::copy_n(by_token_.begin() + token * each, each, std::back_inserter(by_token));
  }
  platform_.scatter(embeddings_, tokens, co_await encoder_.project(outputs_, by_token));
  co_return embeddings_;
}

std::vector<int> PatchCache::tokens_over(std::span<const int> patches) const {
  std::vector<int> tokens;
  for (const int patch : patches) tokens.push_back(token_of_[patch]);
  std::ranges::sort(tokens);
  tokens.erase(std::ranges::unique(tokens).begin(), tokens.end());
  return tokens;
}

void PatchCache::add_high_norm_patches(std::vector<int>& patches) const {
  const int given = static_cast<int>(patches.size());
  std::vector<int> others;
  std::ranges::set_difference(indices_below(shape_.patches()), patches, std::back_inserter(others));
  const auto end = others.begin() + (count_encoded(given, shape_.patches()) - given);
  std::ranges::nth_element(others, end, {},
                           [&](int patch) { return std::pair(-squared_norms_[patch], patch); });
  patches.insert(patches.end(), others.begin(), end);
  std::ranges::sort(patches);
}

void PatchCache::record_norms(std::span<const int> patches, const Tensor& outputs) {
  const std::vector<float> norms = platform_.download(platform_.squared_norms(outputs));
  for (std::size_t i = 0; i < patches.size(); ++i) {
    squared_norms_[patches[i]] = std::isnan(norms[i]) ? 0 : norms[i];  // A NaN would break sorting.
  }
}

}  // namespace stillframe
