#include "engine/prompt/media_item.h"

#include <algorithm>
#include <limits>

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

void add_view_options(Hasher& hasher, const MediaOptions& options, MediaKind kind) {
  // Taken apart, so that a new option does not compile until it has been thought of here.
  const auto& [fps, num_frames, split_images, min_pixels, max_pixels, shortest_edge, longest_edge,
               background, video_pruning, image_pruning] = options;
  hasher.add(kind).add(background).add_optional(split_images);
  for (const auto& limit : {min_pixels, max_pixels, shortest_edge, longest_edge}) {
    hasher.add_optional(limit);
  }
  if (kind == MediaKind::kVideo) hasher.add_optional(fps).add_optional(num_frames);
}

Digest item_key(const Digest& content, MediaKind kind, const MediaOptions& options,
                const ItemPruning& pruning, std::string_view salt) {
  Hasher hasher;
  add_view_options(hasher.add(content).add_text(salt), options, kind);
  pruning.add_to(hasher);
  return hasher.finish();
}

MediaItem::MediaItem(MediaInput input, const Family& family, const MediaOptions& options)
    : input_(std::move(input)),
      family_(&family),
      options_(options),
      info_(input_.footage->probe()),
      pruning_(options, info_.kind) {
  lay_out();
}

void MediaItem::lay_out() {
  MediaOptions options = options_;
  if (info_.is_sampled) {
    options.fps = std::numeric_limits<double>::infinity();
    options.num_frames = info_.frame_count();
  }
  try {
    layout_ = family_->lay_out(info_, options);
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
                     .pruning = pruning_.settings(),
                     .tokens_kept = encoded_ ? *kept_count() : 0};
  for (const int frame : layout_.frames) report.times.push_back(info_.frame_times[frame]);
  return report;
}

std::vector<std::string> MediaItem::warnings() const {
  std::vector<std::string> all;
  const auto add = [&](const std::string& warning) {
    if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
  };
  for (const std::string& warning : info_.warnings) add(warning);
  for (const std::string& warning : layout_.warnings) add(fmt::format("{}: {}", name(), warning));
  return all;
}

std::optional<int> MediaItem::kept_count() const {
  return encoded_ ? static_cast<int>(encoded_->kept.indices.size()) : pruning_.count();
}

void MediaItem::decode(int threads, const std::function<void(int, Image)>& on_picture) {
  for (int attempt = 0; attempt < 2; ++attempt) {
    int index = 0;
    DecodeOutcome outcome = input_.footage->decode(
        info_, layout_.frames, {threads, options_.background}, [&](const Image& frame) {
          for (Image& picture : layout_.cut(frame)) on_picture(index++, std::move(picture));
        });
    const bool is_corrected = outcome.corrected.has_value();
    if (is_corrected) info_ = *std::move(outcome.corrected);
    std::ranges::move(outcome.warnings, std::back_inserter(info_.warnings));
    if (!is_corrected) return;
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

EncodedItem MediaItem::package(const Digest& key, KeptTokens kept) const {
  EncodedItem item{key, info_, std::move(kept)};
  item.info.index = nullptr;
  const std::string prefix = name() + ": ";
  for (std::string& warning : item.info.warnings) {
    if (warning.starts_with(prefix)) warning.erase(0, prefix.size());
  }
  return item;
}

void MediaItem::adopt(std::shared_ptr<const EncodedItem> encoded) {
  encoded_ = std::move(encoded);
  info_ = encoded_->info;
  for (std::string& warning : info_.warnings) warning.insert(0, name() + ": ");
  lay_out();
}

}  // namespace stillframe
