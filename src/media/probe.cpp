#include "media/probe.h"

#include <fmt/format.h>

#include "media/image_file.h"
#include "media/limits.h"
#include "media/video/moving_images.h"
#include "media/video/scan.h"

namespace stillframe {
namespace {

/// FFmpeg cannot read an animated WebP, so its frame times come from the image header.
MediaInfo describe_animated_webp(const ByteSource& source, const ImageHeader& header) {
  MediaInfo info{.kind = MediaKind::kVideo, .size = header.size};
  std::int64_t milliseconds = 0;
  for (const int delay : header.delays) {
    info.frame_times.push_back(milliseconds / 1000.0);
    // Browsers show a frame with a delay of 10 ms or less for 100 ms.
    milliseconds += delay > 10 ? delay : 100;
  }
  info.duration = milliseconds / 1000.0;
  check_length_limits(source.name(), info.frame_count(), info.duration);
  return info;
}

}  // namespace

MediaInfo probe(const ByteSource& source, Animation animation, std::optional<int> track) {
  using enum ImageFormat;
  const std::optional<ImageFormat> format = find_image_format(source);
  const bool wants_video = animation == Animation::kAsVideo;
  const bool is_stream =
      (format == kPng && is_animated_png(source)) || (format == kJpeg && is_motion_jpeg(source));
  if (!format || (is_stream && wants_video)) return scan_video(source, {track});

  const ImageHeader header = read_image_header(source);
  if (wants_video && header.pictures > 1) {
    if (format == kGif) return scan_video(source, {track});
    if (format == kWebp && !header.delays.empty()) {
      check_track_number(source.name(), track, 1);
      return describe_animated_webp(source, header);
    }
  }
  MediaInfo info{.kind = MediaKind::kImage, .size = header.size};
  if (is_stream || header.pictures > 1) {
    info.warnings.push_back(
        {.subject = source.name(),
         .cause = fmt::format("holds {} pictures, of which only the first is used",
                              is_stream ? "several" : std::to_string(header.pictures))});
  }
  return info;
}

}  // namespace stillframe
