#include "engine/prompt/survey.h"

#include <algorithm>
#include <string_view>

#include "models/patch_cache.h"

namespace stillframe {
namespace {

void append_tokens_over(const std::vector<bool>& patches, SliceShape shape,
                        std::vector<bool>& tokens) {
  const std::vector<bool> more = changed_tokens(patches, shape.patch_grid(), shape.merge_size);
  tokens.insert(tokens.end(), more.begin(), more.end());
}

}  // namespace

void Surveyor::add(std::span<const Image> frames) {
  for (const Image& frame : frames) {
    const std::string_view bytes(reinterpret_cast<const char*>(frame.rgb.data()), frame.rgb.size());
    survey_.seed = survey_.seed * 31 + std::hash<std::string_view>()(bytes);
  }
  if (!is_video_) return;
  const std::vector<bool> changed = changes_.next(frames);
  survey_.changed_patches += std::ranges::count(changed, true);
  append_tokens_over(changed, shape_, survey_.changed_tokens);

  const std::vector<int>& planned = survey_.planned_patches.emplace_back(reuse_.next(frames));
  survey_.patches_with_reuse +=
      PatchCache::count_encoded(static_cast<int>(planned.size()), shape_.patches());
  std::vector<bool> listed(shape_.patches());
  for (const int patch : planned) listed[patch] = true;
  append_tokens_over(listed, shape_, survey_.changed_tokens_with_reuse);
}

Survey Surveyor::finish() && {
  // The decoder sees a still thing once, so only a whole last slice can tell it what remains.
  std::vector<bool>& tokens = survey_.changed_tokens_with_reuse;
  const int slice_tokens = shape_.patches() / shape_.token_patches();
  const bool any_after_first_slice = std::ranges::count(tokens, true) > slice_tokens;
  if (any_after_first_slice) std::fill(tokens.end() - slice_tokens, tokens.end(), true);
  return std::move(survey_);
}

}  // namespace stillframe
