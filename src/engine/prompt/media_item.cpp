#include "engine/prompt/media_item.h"

#include <algorithm>
#include <future>
#include <limits>

#include "base/error.h"
#include "options/cache_key.h"

namespace stillframe {

Digest item_key(const Digest& content, MediaKind kind, const MediaOptions& options,
                const ItemPruning& pruning, std::string_view salt) {
  Hasher hasher;
  options::add_to_key(hasher.add(content).add_text(salt), options, kind);
  pruning.add_to(hasher);
  return hasher.finish();
}

MediaItem::MediaItem(MediaInput input, const Family& family, const MediaOptions& options)
    : input_(std::move(input)),
      family_(&family),
      options_(input_.options.over(options)),
      info_(input_.media->probe(range(), options_.video_track)),
      pruning_(options_, info_.kind) {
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
    fail(about(name(), error.diagnostic()));
  }
  const std::int64_t patches = std::int64_t{layout_.slices} * layout_.slice.patches();
  if (patches > std::numeric_limits<int>::max()) {
    fail({.kind = ErrorKind::kTooLarge,
          .subject = name(),
          .cause = fmt::format("{} patches are too many to count", patches),
          .remedies = {{"lower", "num_frames"}}});
  }
  pruning_.set_layout(layout_);
}

bool MediaItem::can_follow(const MediaItem& previous) const {
  // A uuid must find its image's embeddings whatever stood before it.
  const auto can_join = [](const MediaItem& item) {
    return item.kind() == MediaKind::kImage && item.options_.video_reuse && !item.input_.uuid &&
           !item.input_.is_recalled;
  };
  return can_join(*this) && can_join(previous) && answers_before_ == previous.answers_before_ &&
         size() == previous.size() && layout_.slices == previous.layout_.slices &&
         layout_.slice.pixels == previous.layout_.slice.pixels;
}

bool MediaItem::stop_enlarging() {
  const bool has_own_tiling = options_.split_images || options_.max_tiles || options_.longest_edge;
  if (kind() != MediaKind::kImage || options_.image_detail != ImageDetail::kAuto ||
      has_own_tiling) {
    return false;
  }
  MediaOptions at_own_size = options_;
  at_own_size.image_detail = ImageDetail::kOwnSize;
  if (family_->lay_out(info_, at_own_size).slices == layout_.slices) return false;
  options_ = std::move(at_own_size);
  lay_out();
  return true;
}

MediaReport MediaItem::report() const {
  MediaReport report{.kind = info_.kind,
                     .width = info_.size.width,
                     .height = info_.size.height,
                     .duration = info_.whole_duration(),
                     .tokens = layout_.grid().size(),
                     .patches = layout_.slices * layout_.slice.patches(),
                     .pruning = pruning_.settings(),
                     .patches_changed = patches_changed_,
                     .patches_with_reuse = patches_with_reuse_};
  if (reuses()) report.reuse_threshold = options_.video_reuse_threshold;
  if (encoded_) report.tokens_kept = *kept_count();
  for (const int frame : layout_.frames) report.times.push_back(info_.time_of(frame));
  return report;
}

std::vector<Diagnostic> MediaItem::warnings() const {
  std::vector<Diagnostic> all;
  const auto add = [&](const Diagnostic& warning) {
    if (std::ranges::find(all, warning) == all.end()) all.push_back(warning);
  };
  for (const Diagnostic& warning : info_.warnings) add(warning);
  for (const Diagnostic& warning : layout_.warnings) add(about(name(), warning));
  return all;
}

std::optional<int> MediaItem::kept_count() const {
  return encoded_ ? static_cast<int>(encoded_->kept.size()) : pruning_.count();
}

void MediaItem::decode(int threads, const std::function<void(int, Image)>& on_picture) try {
  DecodeOutcome outcome = decode_and_preprocess(threads, on_picture);
  const bool is_corrected = outcome.corrected.has_value();
  if (is_corrected) info_ = excerpt_of(name(), *std::move(outcome.corrected), range());
  std::ranges::move(outcome.warnings, std::back_inserter(info_.warnings));
  if (!is_corrected) return;
  if (std::exchange(was_corrected_, true)) {
    fail("{}: the video is too damaged to sample frames from", name());
  }
  lay_out();
  throw LayoutChanged();
} catch (const Error& error) {
  fail_in_part(name(), error);
}

DecodeOutcome MediaItem::decode_and_preprocess(
    int threads, const std::function<void(int, Image)>& on_picture) const {
  int index = 0;
  const auto pass_on = [&](std::vector<Image> pictures) {
    for (Image& picture : pictures) on_picture(index++, std::move(picture));
  };
  // The codec's threads are idle unless this thread feeds them, so another resizes each frame.
  const bool uses_helper = threads > 1 && kind() == MediaKind::kVideo;
  Image helpers_frame;  // Its memory serves every frame, and must outlive the helper.
  std::future<std::vector<Image>> aside;
  DecodeOutcome outcome = input_.media->decode(
      info_, layout_.frames, {threads, options_.background}, [&](const Image& frame) {
        if (!uses_helper) return pass_on(layout_.preprocess(frame));
        std::vector<Image> earlier = aside.valid() ? aside.get() : std::vector<Image>();
        helpers_frame = frame;
        aside = std::async(std::launch::async, [&] { return layout_.preprocess(helpers_frame); });
        pass_on(std::move(earlier));
      });
  if (aside.valid()) pass_on(aside.get());
  return outcome;
}

void MediaItem::decode_slices(int threads, const std::function<void(DecodedSlice)>& on_slice) {
  Surveyor surveyor(layout_, {.is_video = kind() == MediaKind::kVideo,
                              .reuses = reuses(),
                              .threshold = options_.video_reuse_threshold,
                              .needs_seed = pruning_.needs_whole_clip()});
  std::vector<Image> frames;
  const auto end_slice = [&] { on_slice(surveyor.add(std::exchange(frames, {}))); };
  decode(threads, [&](int /*index*/, Image picture) {
    frames.push_back(std::move(picture));
    if (std::ssize(frames) == layout_.slice.frames) end_slice();
  });
  if (!frames.empty()) end_slice();

  const Survey found = std::move(surveyor).finish();
  patches_changed_ = static_cast<int>(found.changed_patches);
  patches_with_reuse_ = static_cast<int>(found.patches_with_reuse);
  pruning_.set_survey(found);
}

void MediaItem::survey(int threads) {
  const auto ignore = [](const DecodedSlice&) {};
  try {
    decode_slices(threads, ignore);
  } catch (const LayoutChanged&) {
    decode_slices(threads, ignore);
  }
}

std::optional<Overlay> MediaItem::start_overlay() const {
  if (!draws_overlay()) return std::nullopt;
  const bool is_tiled = kind() == MediaKind::kImage && layout_.slices > 1;
  return Overlay(layout_, is_tiled ? layout_.slice.pixels : size());
}

EncodedItem MediaItem::describe(const Digest& key) const {
  EncodedItem item{key, info_, was_corrected_, patches_changed_, patches_with_reuse_};
  item.info.index = nullptr;
  for (Diagnostic& warning : item.info.warnings) warning.subject.clear();
  return item;
}

void MediaItem::adopt(std::shared_ptr<const EncodedItem> encoded) {
  encoded_ = std::move(encoded);
  own_info_ = std::exchange(info_, encoded_->info);
  for (Diagnostic& warning : info_.warnings) warning.subject = name();
  patches_changed_ = encoded_->patches_changed;
  patches_with_reuse_ = encoded_->patches_with_reuse;
  if (encoded_->was_corrected != was_corrected_) lay_out();
}

void MediaItem::forget_encoding() {
  if (!std::exchange(encoded_, nullptr)) return;
  info_ = std::move(own_info_);
  lay_out();
}

}  // namespace stillframe
