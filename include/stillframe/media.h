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
  /// Follows the model's own processor, and falls back to `kOwnSize` if the prompt is too long.
  kAuto,
  kOwnSize,  ///< A small image is not enlarged to fill more tiles.
  kLow,      ///< One view, of 512x512 pixels at most unless the model has only one size.
};

/// How images and videos are shown to the model. An option that is not set follows the model's own
/// processor.
struct MediaOptions {
  /// Frames sampled for each second of video. With infinity, only `num_frames` limits them.
  std::optional<double> fps{};
  std::optional<int> num_frames{};  ///< The most frames sampled from one video.
  /// The part of each video to use, in seconds from its first frame. The times that the model is
  /// given, and those in a `MediaReport`, remain those of the whole video.
  std::optional<double> start{};
  std::optional<double> end{};
  std::optional<bool> split_images{};  ///< Whether a large image is also shown as tiles.
  std::optional<int> max_tiles{};      ///< Not counting the thumbnail of the whole image.
  /// Gemma's pan-and-scan cuts no tile with a side of fewer pixels than this.
  std::optional<int> min_tile_edge{};
  /// Pan-and-scan leaves an image whole if its aspect ratio is below this.
  std::optional<double> min_aspect_to_split{};
  /// Limits on a picture's area, in a model with dynamic resolution, such as Qwen-VL.
  std::optional<int> min_pixels{};
  std::optional<int> max_pixels{};
  /// The `size` setting of transformers' processors. In a model that tiles, these are lengths.
  /// Otherwise they are areas, which `min_pixels` and `max_pixels` override.
  std::optional<int> shortest_edge{};
  std::optional<int> longest_edge{};
  Colour background = kWhite;  ///< Shows through the transparent parts of an image or video.
  PruningOptions video_pruning{};
  PruningOptions image_pruning{};
  /// Runs the vision encoder only on the patches of a video that changed, which is an
  /// approximation. Unless `video_pruning` has a rate or a method, this also selects the `changed`
  /// pruner.
  bool video_reuse = false;
  /// The root-mean-square difference, in levels of 255, above which a patch has changed. It is just
  /// over the noise of compressed video from a fixed camera.
  double video_reuse_threshold = 7;
  bool draws_overlay = false;  ///< See `Completion::overlay_png`.
  ImageDetail image_detail = ImageDetail::kAuto;
  /// Which of a file's video tracks to use, from 0. By default, the one that a player shows.
  std::optional<int> video_track{};
  /// The tokens that a picture is scaled to fill, in Gemma 4.
  std::optional<int> max_soft_tokens{};
};

/// The media options that can be set for one image or video alone. Each means what it does in
/// `MediaOptions`.
struct PartOptions {
  std::optional<double> start{};
  std::optional<double> end{};
  std::optional<double> fps{};
  std::optional<int> video_track{};
  std::optional<ImageDetail> image_detail{};
  std::optional<int> min_pixels{};
  std::optional<int> max_pixels{};

  /// Returns the request's options, overridden by those that are set here.
  MediaOptions over(MediaOptions options) const {
    if (start) options.start = start;
    if (end) options.end = end;
    if (fps) options.fps = fps;
    if (video_track) options.video_track = video_track;
    if (image_detail) options.image_detail = *image_detail;
    if (min_pixels) options.min_pixels = min_pixels;
    if (max_pixels) options.max_pixels = max_pixels;
    return options;
  }
};

/// What a model sees of one image or video, and what that costs.
struct MediaReport {
  MediaKind kind = MediaKind::kImage;
  int width = 0;  ///< As a player shows it.
  int height = 0;
  double duration = 0;          ///< The whole video's length in seconds; 0 for an image.
  std::vector<double> times{};  ///< When the sampled frames show, in seconds.
  int tokens = 0;               ///< Before pruning, and without the text around them.
  int patches = 0;
  std::optional<PruningOptions> pruning{};  ///< Set if the item is pruned.
  std::optional<double> reuse_threshold{};  ///< Set if reuse is on.
  // These two are known once a video has been decoded, even with reuse off.
  int patches_changed = 0;  ///< Every patch of the first frame counts as changed.
  /// What reuse encodes: the changed patches with their neighbours, or whole frames after a cut.
  int patches_with_reuse = 0;
  // These two are known once the request has run.
  int tokens_kept = 0;
  int patches_encoded = 0;  ///< 0 on a hit in the encoder cache.
};

}  // namespace stillframe
