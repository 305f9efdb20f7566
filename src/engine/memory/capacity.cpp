#include "engine/memory/capacity.h"

#include <algorithm>
#include <cmath>

#include "engine/memory/admission.h"

namespace stillframe {
namespace {

PromptPlan prompt_of(const std::shared_ptr<const Model>& model, MediaInfo info,
                     const MediaOptions& options) {
  const char* const name = info.kind == MediaKind::kImage ? "the image" : "the video";
  const Media media = media_of(absent_media(name, std::move(info)));
  return {model, Request{.messages = {{.content = {media}}}, .media = options}};
}

MediaInfo long_video(Size size) {
  constexpr int kSeconds = 3600;
  constexpr int kRate = 4;
  MediaInfo video{.kind = MediaKind::kVideo, .size = size, .duration = kSeconds};
  for (int i = 0; i < kSeconds * kRate; ++i) video.frame_times.push_back(1.0 * i / kRate);
  return video;
}

/// Bisects the sizes from 1 to `most`.
Capacity search(const MemoryPlan& memory, int most, const std::function<PromptPlan(int)>& prompt) {
  Capacity capacity;
  for (int fits = 0, fails = most + 1, size = most; fits + 1 < fails; size = (fits + fails) / 2) {
    try {
      const PromptPlan plan = prompt(size);
      admit(plan, memory);
      capacity.largest = plan.items.front().report();
      fits = size;
    } catch (const Error& error) {
      capacity.obstacle = error.diagnostic();
      fails = size;
    }
  }
  return capacity;
}

}  // namespace

Capacity find_capacity(const std::shared_ptr<const Model>& model, const MemoryPlan& memory,
                       const Workload& workload, MediaKind kind) {
  if (workload.limit(kind).count == 0) {
    return {std::nullopt, Diagnostic{.option = "limit_mm_per_prompt", .cause = "allows none"}};
  }
  MediaOptions options = workload.media;
  if (kind == MediaKind::kImage) {
    const int most = static_cast<int>(std::sqrt(kMaxPixels / 12));
    return search(memory, most, [&](int unit) {
      return prompt_of(model, {.size = {4 * unit, 3 * unit}}, options);
    });
  }
  const MediaInfo video = long_video(workload.videos.size.value_or(Size{1280, 720}));
  const auto most = static_cast<int>(model->family->lay_out(video, options).frames.size());
  return search(memory, most, [&](int frames) {
    options.num_frames = frames;
    return prompt_of(model, video, options);
  });
}

}  // namespace stillframe
