#include "engine/media_item.h"

#include <algorithm>
#include <cmath>

#include "media/image_file.h"
#include "media/video.h"

namespace stillframe {
namespace {

const MediaOptions& checked(const MediaOptions& options) {
  if (options.fps && !(std::isfinite(*options.fps) && *options.fps > 0)) {
    fail("fps: must be above 0, not {}", *options.fps);
  }
  if (options.num_frames.value_or(1) < 1) {
    fail("num_frames: must be at least 1, not {}", *options.num_frames);
  }
  if (options.longest_edge.value_or(1) < 1) {
    fail("longest_edge: must be at least 1, not {}", *options.longest_edge);
  }
  return options;
}

}  // namespace

MediaItem::MediaItem(const MediaFile& file, const Family& family, const MediaOptions& options)
    : source_(open_source(file.path)),
      family_(&family),
      options_(checked(options)),
      info_(probe(*source_)),
      layout_(family.lay_out(info_, options_)) {}

MediaReport MediaItem::report() const {
  MediaReport report{.kind = info_.kind,
                     .width = info_.size.width,
                     .height = info_.size.height,
                     .duration = info_.duration};
  for (const int frame : layout_.frames) report.times.push_back(info_.frame_times[frame]);
  for (const SliceShape& slice : layout_.slices) {
    report.tokens += slice.tokens;
    report.patches += slice.patches;
  }
  return report;
}

std::vector<std::string> MediaItem::warnings() const {
  std::vector<std::string> all = info_.warnings;
  const auto add = [&](const std::string& warning) {
    if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
  };
  for (const std::string& warning : decoder_warnings_) add(warning);
  for (const std::string& warning : layout_.warnings) add(fmt::format("{}: {}", name(), warning));
  return all;
}

void MediaItem::decode(int threads, const std::function<void(int, Image)>& on_slice) {
  int index = 0;
  const auto on_picture = [&](const Image& picture) {
    for (Image& slice : layout_.cut(picture)) on_slice(index++, std::move(slice));
  };
  if (kind() == MediaKind::kImage) return on_picture(decode_image(*source_));

  for (int attempt = 0; attempt < 2; ++attempt) {
    index = 0;
    DecodeOutcome outcome = decode_frames(*source_, info_, layout_.frames, threads, on_picture);
    std::ranges::move(outcome.warnings, std::back_inserter(decoder_warnings_));
    if (!outcome.corrected) return;
    info_ = *std::move(outcome.corrected);
    layout_ = family_->lay_out(info_, options_);
  }
  fail("{}: the video is too damaged to sample frames from", name());
}

}  // namespace stillframe
