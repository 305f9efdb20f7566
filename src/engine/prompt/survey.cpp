#include "engine/prompt/survey.h"

#include <algorithm>
#include <string_view>

#include "models/patch_cache.h"

namespace stillframe {

void Surveyor::add(std::span<const Image> frames) {
  for (const Image& frame : frames) {
    const std::string_view bytes(reinterpret_cast<const char*>(frame.rgb.data()), frame.rgb.size());
    survey_.seed = survey_.seed * 31 + std::hash<std::string_view>()(bytes);
  }
  if (!is_video_) return;
  const std::vector<bool> patches = changes_.next(frames);
  const std::vector<bool> tokens = changed_tokens(patches, shape_.patch_grid(), shape_.merge_size);
  survey_.changed_patches += std::ranges::count(patches, true);
  survey_.changed_tokens.insert(survey_.changed_tokens.end(), tokens.begin(), tokens.end());
  const auto planned = survey_.planned_patches.emplace_back(reuse_.next(frames)).size();
  survey_.patches_with_reuse +=
      PatchCache::count_encoded(static_cast<int>(planned), shape_.patches());
}

}  // namespace stillframe
