#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/prompt/conversation.h"
#include "engine/prompt/encoded_item.h"
#include "models/family.h"

namespace stillframe {

/// Refuses options that could not be right for any model.
void check_media_options(const MediaOptions& options);

/// Adds the options that decide what the vision encoder makes of this kind of media.
void add_view_options(Hasher& hasher, const MediaOptions& options, MediaKind kind);

/// Stands for an item's rows: its content, and every option that changes them. Items with different
/// salts share nothing.
Digest item_key(const Digest& content, MediaKind kind, const MediaOptions& options,
                const ItemPruning& pruning, std::string_view salt);

/// One image or video of a request, probed and laid out, and in the end encoded.
class MediaItem {
 public:
  /// `family` must outlive the item. What its sender chose for this item holds over `options`.
  MediaItem(MediaInput input, const Family& family, const MediaOptions& options);

  const MediaInput& input() const { return input_; }
  std::string name() const { return input_.media->name(); }
  MediaKind kind() const { return info_.kind; }
  Size size() const { return info_.size; }
  const MediaLayout& layout() const { return layout_; }
  const ItemPruning& pruning() const { return pruning_; }
  bool reuses() const { return kind() == MediaKind::kVideo && options_.video_reuse; }
  bool draws_overlay() const { return options_.draws_overlay; }
  MediaReport report() const;
  std::vector<Diagnostic> warnings() const;

  Digest key(const Digest& content, std::string_view salt) const {
    return item_key(content, kind(), options_, pruning_, salt);
  }

  /// Lays out an image at its own size, unless its sender chose its tiling. Returns whether that
  /// made it cheaper.
  bool stop_enlarging();

  /// How many tokens it keeps, if that is known yet.
  std::optional<int> kept_count() const;

  /// Passes each picture that the model sees, with its index, in order. A video that holds less
  /// than it promised is laid out again, once, and the pictures then start over from index 0.
  void decode(int threads, const std::function<void(int index, Image)>& on_picture);

  /// Likewise with whole slices. It also surveys them, which may settle how much is pruned.
  void decode_slices(int threads,
                     const std::function<void(int index, std::vector<Image>)>& on_slice);

  /// Once it is decoded: the patches of each slice to encode. Empty if that is all of them.
  std::vector<std::vector<int>> patches_to_encode() const;
  /// Nothing unless the options ask for one.
  std::optional<Overlay> start_overlay(const Slices& slices) const;

  /// What any request may use in place of this item's pixels.
  EncodedItem package(const Digest& key, KeptTokens kept, std::optional<Overlay> overlay) const;
  /// Takes the rows, and the layout that they were made with.
  void adopt(std::shared_ptr<const EncodedItem> encoded);
  /// Null until then.
  const std::shared_ptr<const EncodedItem>& encoded() const { return encoded_; }

 private:
  TimeRange range() const { return {options_.start, options_.end}; }
  void lay_out();
  DecodeOutcome decode_and_cut(int threads,
                               const std::function<void(int, Image)>& on_picture) const;

  MediaInput input_;
  const Family* family_;
  MediaOptions options_;
  MediaInfo info_;
  ItemPruning pruning_;
  MediaLayout layout_{};
  Survey survey_;
  std::shared_ptr<const EncodedItem> encoded_;
};

}  // namespace stillframe
