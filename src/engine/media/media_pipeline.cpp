#include "engine/media/media_pipeline.h"

#include "engine/prompt/media_item.h"

namespace stillframe {

MediaPipeline::MediaPipeline(const MemoryPlan& memory, bool uses_keys)
    : uses_keys_(uses_keys),
      budget_(memory.media_budget(Place::kHost)),
      device_budget_(memory.media_budget(Place::kDevice)),
      cache_(memory.encoder_cache.bytes) {}

std::shared_ptr<const MediaSource> MediaPipeline::recall(std::string name, const std::string& uuid,
                                                         const MediaOptions& options,
                                                         std::string_view salt) {
  if (const auto content = names_.find(uuid, salt)) {
    const auto [digest, kind] = *content;
    if (const auto item = cache_.find(item_key(digest, kind, options, {options, kind}, salt))) {
      return absent_media(std::move(name), item->info, digest);
    }
  }
  fail({.subject = name,
        .cause = "its uuid is not in the cache with these options",
        .remedies = {{"send the media with it"}},
        .part = name});
}

}  // namespace stillframe
