#pragma once

#include <optional>
#include <vector>

namespace stillframe {

enum class MediaKind { kImage, kVideo };

/// How images and videos are shown to the model. What is not set is the model's own.
struct MediaOptions {
  std::optional<double> fps{};         ///< Frames sampled for each second of video.
  std::optional<int> num_frames{};     ///< The most frames sampled from one video.
  std::optional<bool> split_images{};  ///< Whether a large image is also shown as tiles.
  std::optional<int> longest_edge{};   ///< The size that pictures are scaled to before tiling.
};

/// What a model sees of one image or video, and what that costs.
struct MediaReport {
  MediaKind kind = MediaKind::kImage;
  int width = 0;  ///< As a player shows it.
  int height = 0;
  double duration = 0;          ///< Seconds; 0 for an image.
  std::vector<double> times{};  ///< Of the sampled frames, in seconds.
  int tokens = 0;               ///< Without the text around them.
  int patches = 0;
  int tokens_kept = 0;  ///< This and the next are known only after a run.
  int patches_encoded = 0;
};

}  // namespace stillframe
