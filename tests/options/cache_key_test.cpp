#include "options/cache_key.h"

#include <gtest/gtest.h>

#include <random>

namespace stillframe::options {
namespace {

/// The encoding that batch outputs hold, written out.
Digest stored_key(const MediaOptions& media, MediaKind kind) {
  Hasher hasher;
  hasher.add(kind).add(media.draws_overlay).add(media.background);
  hasher.add_optional(media.split_images).add_optional(media.min_aspect_to_split);
  for (const auto& limit : {media.max_tiles, media.min_tile_edge, media.min_pixels,
                            media.max_pixels, media.shortest_edge, media.longest_edge}) {
    hasher.add_optional(limit);
  }
  if (media.image_detail != ImageDetail::kAuto) hasher.add(media.image_detail);
  if (kind == MediaKind::kImage) return hasher.finish();
  hasher.add_optional(media.start).add_optional(media.end).add_optional(media.fps);
  hasher.add_optional(media.num_frames).add(media.video_reuse).add(media.video_reuse_threshold);
  if (media.video_track) hasher.add(*media.video_track);
  return hasher.finish();
}

MediaOptions random_media(std::mt19937& random) {
  const auto maybe = [&] {
    return random() % 2 ? std::optional<int>(random() % 99) : std::nullopt;
  };
  MediaOptions media;
  for (auto* field : {&media.fps, &media.start, &media.end, &media.min_aspect_to_split})
    *field = maybe();
  for (auto* field :
       {&media.num_frames, &media.max_tiles, &media.min_tile_edge, &media.min_pixels,
        &media.max_pixels, &media.shortest_edge, &media.longest_edge, &media.video_track}) {
    *field = maybe();
  }
  if (maybe()) media.split_images = maybe().has_value();
  media.background[1] = maybe().value_or(255);
  media.video_pruning = media.image_pruning = {maybe().value_or(0) / 100.0, "random"};
  media.video_reuse = maybe().has_value();
  media.video_reuse_threshold = maybe().value_or(7);
  media.draws_overlay = maybe().has_value();
  media.image_detail = static_cast<ImageDetail>(random() % 3);
  return media;
}

TEST(CacheKey, IsTheOneThatBatchOutputsHold) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const MediaOptions media = trial == 0 ? MediaOptions() : random_media(random);
    for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
      Hasher hasher;
      add_to_key(hasher, media, kind);
      ASSERT_EQ(hasher.finish(), stored_key(media, kind)) << trial;
    }
  }
}

TEST(CacheKey, TakesANewOptionOnlyOnceItIsChanged) {
  const auto key_of = [](std::string_view name, int value) {
    int by_default = 3;
    Hasher hasher;
    add_to_key(hasher, {.name = name, .field = &value, .help = ""},
               {.name = name, .field = &by_default, .help = ""});
    return hasher.finish();
  };
  EXPECT_EQ(key_of("a", 3), Hasher().finish());
  EXPECT_NE(key_of("a", 4), key_of("a", 3));
  EXPECT_NE(key_of("a", 4), key_of("a", 5));
  EXPECT_NE(key_of("a", 4), key_of("b", 4));
}

}  // namespace
}  // namespace stillframe::options
