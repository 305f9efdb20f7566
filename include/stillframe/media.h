#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace stillframe {

enum class MediaKind { kImage, kVideo };

constexpr const char* name_of(MediaKind kind) {
  return kind == MediaKind::kImage ? "image" : "video";
}

/// Red, green and blue.
using Colour = std::array<std::uint8_t, 3>;
inline constexpr Colour kWhite{255, 255, 255};

struct PruningOptions {
  double rate = 0;  ///< The share of tokens to drop, in [0, 1).
  /// By default "evs" for videos and "diversity" for images. See also stillframe/pruner.h.
  std::optional<std::string> method{};
};

/// How much of the model's context an image, or a frame of a video, may take.
enum class ImageDetail {
  /// As the model's own processor has it. If the prompt then overflows the context, as `kOwnSize`.
  kAuto,
  kOwnSize,  ///< A small image is not enlarged to fill more tiles.
  kLow,      ///< One view, of 512x512 pixels at most unless the model has only one size.
};

/// How images and videos are shown to the model. What is not set is the model's own.
struct MediaOptions {
  /// Frames sampled for each second of video. With infinity, only `num_frames` limits them.
  std::optional<double> fps{};
  std::optional<int> num_frames{};  ///< The most frames sampled from one video.
  /// The part of each video to use, in seconds from its first frame. The times that the model is
  /// given, and those in a `MediaReport`, remain those of the whole video.
  std::optional<double> start{};
  std::optional<double> end{};
  std::optional<bool> split_images{};  ///< Whether a large image is also shown as tiles.
  std::optional<int> max_tiles{};      ///< Beside the view of the whole image.
  /// Pan-and-scan cuts no tile with a side under this many pixels, nor any image whose long side is
  /// less than this many times its short one.
  std::optional<int> min_tile_edge{};
  std::optional<double> min_aspect_to_split{};
  /// Limits on a picture's area, in a model that takes pictures at their own size.
  std::optional<int> min_pixels{};
  std::optional<int> max_pixels{};
  /// The "size" of the model's processor: a side in a model that tiles, and otherwise an area,
  /// which the two above override.
  std::optional<int> shortest_edge{};
  std::optional<int> longest_edge{};
  Colour background = kWhite;  ///< Behind the transparent parts of an image or video.
  PruningOptions video_pruning{};
  PruningOptions image_pruning{};
  /// Encodes only the patches of a video that changed, which approximates. Unless `video_pruning`
  /// has a rate or a method, it also selects the `changed` pruner.
  bool video_reuse = false;
  /// The root-mean-square difference, in levels of 255, above which a patch has changed. It is just
  /// over the noise of compressed video from a fixed camera.
  double video_reuse_threshold = 7;
  bool draws_overlay = false;  ///< See `Completion::overlay_png`.
  ImageDetail image_detail = ImageDetail::kAuto;
  /// Which of a file's video tracks to use, from 0. By default, the one that a player shows.
  std::optional<int> video_track{};
};

/// What a model sees of one image or video, and what that costs.
struct MediaReport {
  MediaKind kind = MediaKind::kImage;
  int width = 0;  ///< As a player shows it.
  int height = 0;
  double duration = 0;          ///< Of the whole video, in seconds; 0 for an image.
  std::vector<double> times{};  ///< Of the sampled frames, in seconds.
  int tokens = 0;               ///< Without the text around them.
  int patches = 0;
  std::optional<PruningOptions> pruning{};  ///< What is in force, if anything.
  std::optional<double> reuse_threshold{};  ///< If reuse is in force.
  // Of a video that has been decoded, whether or not reuse is in force:
  int patches_changed = 0;     ///< All of the first frame's count.
  int patches_with_reuse = 0;  ///< What reuse encodes: those, and some more.
  // After a run:
  int tokens_kept = 0;
  int patches_encoded = 0;
};

}  // namespace stillframe
