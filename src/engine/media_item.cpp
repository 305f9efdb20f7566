#include "engine/media_item.h"

#include <algorithm>
#include <limits>

#include "media/image_file.h"
#include "media/video.h"

namespace stillframe {

void check_media_options(const MediaOptions& options) {
  if (options.fps && !(*options.fps > 0)) fail("fps must be above 0, not {}", *options.fps);
  for (const auto& [name, value] : {std::pair{"num_frames", options.num_frames},
                                    {"min_pixels", options.min_pixels},
                                    {"max_pixels", options.max_pixels},
                                    {"shortest_edge", options.shortest_edge},
                                    {"longest_edge", options.longest_edge}}) {
    if (value && *value < 1) fail("{} must be at least 1, not {}", name, *value);
  }
  const auto least = options.min_pixels ? options.min_pixels : options.shortest_edge;
  const auto most = options.max_pixels ? options.max_pixels : options.longest_edge;
  if (least && most && least > most) {
    fail("min_pixels or shortest_edge ({}) is above max_pixels or longest_edge ({})", *least,
         *most);
  }
  for (const MediaKind kind : {MediaKind::kVideo, MediaKind::kImage}) {
    [[maybe_unused]] const ItemPruning checked(options, kind);
  }
}

MediaItem::MediaItem(const MediaFile& file, const Family& family, const MediaOptions& options)
    : source_(open_source(file.path)),
      family_(&family),
      options_(options),
      info_(probe(*source_)),
      pruning_(options, info_.kind) {
  lay_out();
}

void MediaItem::lay_out() {
  try {
    layout_ = family_->lay_out(info_, options_);
  } catch (const Error& error) {
    fail("{}: {}", name(), error.what());
  }
  const std::int64_t patches = std::int64_t{layout_.slices} * layout_.slice.patches();
  if (patches > std::numeric_limits<int>::max()) {
    fail("{}: {} patches are too many to count; lower --num-frames", name(), patches);
  }
  pruning_.set_layout(layout_);
}

MediaReport MediaItem::report() const {
  MediaReport report{.kind = info_.kind,
                     .width = info_.size.width,
                     .height = info_.size.height,
                     .duration = info_.duration,
                     .tokens = layout_.grid().size(),
                     .patches = layout_.slices * layout_.slice.patches(),
                     .pruning = pruning_.settings()};
  for (const int frame : layout_.frames) report.times.push_back(info_.frame_times[frame]);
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

void MediaItem::decode(int threads, const std::function<void(int, Image)>& on_picture) {
  int index = 0;
  const auto on_frame = [&](const Image& frame) {
    for (Image& picture : layout_.cut(frame)) on_picture(index++, std::move(picture));
  };
  if (kind() == MediaKind::kImage) return on_frame(decode_image(*source_));

  for (int attempt = 0; attempt < 2; ++attempt) {
    index = 0;
    DecodeOutcome outcome = decode_frames(*source_, info_, layout_.frames, threads, on_frame);
    std::ranges::move(outcome.warnings, std::back_inserter(decoder_warnings_));
    if (!outcome.corrected) return;
    info_ = *std::move(outcome.corrected);
    lay_out();
  }
  fail("{}: the video is too damaged to sample frames from", name());
}

Slices MediaItem::decode_slices(int threads, const std::function<void(int)>& on_progress) {
  Slices slices;
  decode(threads, [&](int index, Image picture) {
    if (index == 0) slices.clear();
    if (index % layout_.slice.frames == 0) slices.emplace_back();
    slices.back().push_back(std::move(picture));
    on_progress(static_cast<int>(slices.size()));
  });
  expect(std::ssize(slices) == layout_.slices, "the slices that the layout promised");
  pruning_.set_slices(layout_, slices);
  return slices;
}

}  // namespace stillframe
