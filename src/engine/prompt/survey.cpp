#include "engine/prompt/survey.h"

#include <algorithm>
#include <string_view>

#include "base/error.h"
#include "models/patch_cache.h"

namespace stillframe {

DecodedSlice Surveyor::add(std::vector<Image> frames) {
  DecodedSlice slice{next_index_++, std::move(frames)};
  if (options_.needs_seed) {
    for (const auto& [size, rgb] : slice.frames) {
      const std::string_view bytes(reinterpret_cast<const char*>(rgb.data()), rgb.size());
      survey_.seed = survey_.seed * 31 + std::hash<std::string_view>()(bytes);
    }
  }
  if (options_.is_video) find_changes(slice);
  return slice;
}

void Surveyor::find_changes(DecodedSlice& slice) {
  auto [changed, planned] = tracker_.next(slice.frames);
  survey_.changed_patches += std::ranges::count(changed, true);
  survey_.patches_with_reuse +=
      PatchCache::count_encoded(static_cast<int>(planned.size()), shape_.patches());

  // With reuse, a token counts as changed if any of its patches is encoded again.
  if (options_.reuses) {
    changed.assign(changed.size(), false);
    for (const int patch : planned) changed[patch] = true;
  }
  std::vector<bool> tokens = changed_tokens(changed, shape_.patch_grid(), shape_.merge_size);
  has_moved_ = has_moved_ || (slice.index > 0 && std::ranges::count(tokens, true) > 0);
  // The decoder is shown a still object only once, so it takes a whole last slice to tell it which
  // objects are still there at the end.
  if (options_.reuses && has_moved_ && slice.index == slices_ - 1)
    tokens.assign(tokens.size(), true);

  for (int token = 0; token < std::ssize(tokens); ++token) {
    if (tokens[token]) slice.changed_tokens.push_back(token);
  }
  survey_.changed_tokens.insert(survey_.changed_tokens.end(), tokens.begin(), tokens.end());
  slice.patches_with_reuse = std::move(planned);
}

Survey Surveyor::finish() && {
  expect(next_index_ == slices_, "the slices that the layout promised");
  return std::move(survey_);
}

}  // namespace stillframe
