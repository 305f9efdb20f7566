#pragma once

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "engine/prompt/encoded_item.h"
#include "engine/prompt/media_input.h"
#include "engine/prompt/pruning.h"
#include "engine/prompt/survey.h"
#include "models/family.h"

namespace stillframe {

/// The encoder cache's key for an item: a hash of its content and of every option that changes its
/// embeddings. Items with different salts share nothing.
Digest item_key(const Digest& content, MediaKind kind, const MediaOptions& options,
                const ItemPruning& pruning, std::string_view salt);

/// Thrown when a video turns out to hold less than its headers promised. Its item has been laid out
/// again, so all that was made from the earlier layout must be made anew.
class LayoutChanged : public std::runtime_error {
 public:
  LayoutChanged() : std::runtime_error("a video changed while it was being decoded") {}
};

/// One image or video of a request, probed and laid out, and in the end encoded.
class MediaItem {
 public:
  /// `family` must outlive the item. The input's own options override `options`.
  MediaItem(MediaInput input, const Family& family, const MediaOptions& options);

  const MediaInput& input() const { return input_; }
  std::string name() const { return input_.media->name(); }
  const MediaInfo& info() const { return info_; }
  MediaKind kind() const { return info_.kind; }
  Size size() const { return info_.size; }
  const MediaLayout& layout() const { return layout_; }
  const ItemPruning& pruning() const { return pruning_; }
  const MediaOptions& options() const { return options_; }
  bool reuses() const { return kind() == MediaKind::kVideo ? options_.video_reuse : is_in_run(); }
  bool draws_overlay() const { return options_.draws_overlay; }
  bool was_corrected() const { return encoded_ ? encoded_->was_corrected : was_corrected_; }
  MediaReport report() const;
  std::vector<Diagnostic> warnings() const;

  Digest key(const Digest& content, std::string_view salt) const {
    return item_key(content, kind(), options_, pruning_, salt);
  }

  /// With reuse on, images of one size that follow each other in a request are taken for the frames
  /// of one camera. Such a *run* shares the vision encoder's work, and nothing else.
  bool can_follow(const MediaItem& previous) const;
  /// An answer ends a run, or a conversation would encode all its images again with each new one.
  void set_answers_before(int count) { answers_before_ = count; }
  void set_run_index(std::optional<int> index) { run_index_ = index; }
  /// Its place in its run, from 0, if it is in one.
  std::optional<int> run_index() const { return run_index_; }
  bool is_in_run() const { return run_index_.has_value(); }
  bool follows_in_run() const { return run_index_.value_or(0) > 0; }

  /// Lays out an image at its own size, unless its sender chose its tiling. Returns whether that
  /// made it cheaper.
  bool stop_enlarging();

  /// How many tokens it keeps, if that is known yet.
  std::optional<int> kept_count() const;

  /// Passes each picture that the model sees, with its index, in order. It holds only a few at a
  /// time, so the callback may block. Throws `LayoutChanged`, but at most once in an item's life.
  void decode(int threads, const std::function<void(int index, Image)>& on_picture);
  /// The same with whole slices, and the changes in each. Afterwards, a pruner that goes by the
  /// changes can count what it keeps.
  void decode_slices(int threads, const std::function<void(DecodedSlice)>& on_slice);
  /// Decodes it only to settle its layout and its changes.
  void survey(int threads);

  /// Nothing unless the options ask for one.
  std::optional<Overlay> start_overlay() const;

  /// The part of an `EncodedItem` that decoding has found.
  EncodedItem describe(const Digest& key) const;
  /// Takes the result of encoding it, by this request or another, and the layout that this had.
  void adopt(std::shared_ptr<const EncodedItem> encoded);
  /// Undoes `adopt`, if that was called, so that the item can be decoded again.
  void forget_encoding();
  /// Null until it has adopted one.
  const std::shared_ptr<const EncodedItem>& encoded() const { return encoded_; }

 private:
  TimeRange range() const { return {options_.start, options_.end}; }
  void lay_out();
  DecodeOutcome decode_and_preprocess(int threads,
                                      const std::function<void(int, Image)>& on_picture) const;

  MediaInput input_;
  const Family* family_;
  MediaOptions options_;
  MediaInfo info_;
  ItemPruning pruning_;
  MediaLayout layout_{};
  int answers_before_ = 0;
  std::optional<int> run_index_;
  bool was_corrected_ = false;
  int patches_changed_ = 0;
  int patches_with_reuse_ = 0;
  std::shared_ptr<const EncodedItem> encoded_;
  MediaInfo own_info_;  // What `adopt` replaced. Unlike the cached one, it has a packet index.
};

}  // namespace stillframe
