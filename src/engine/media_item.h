#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/pruning.h"
#include "models/family.h"
#include "stillframe/message.h"

namespace stillframe {

/// The pictures of each slice of an item.
using Slices = std::vector<std::vector<Image>>;

/// Refuses options that could not be right for any model.
void check_media_options(const MediaOptions& options);

/// One image or video of a request, probed and laid out.
class MediaItem {
 public:
  /// `family` must outlive the item.
  MediaItem(const MediaFile& file, const Family& family, const MediaOptions& options);

  std::string name() const { return source_->name(); }
  MediaKind kind() const { return info_.kind; }
  const MediaLayout& layout() const { return layout_; }
  const ItemPruning& pruning() const { return pruning_; }
  MediaReport report() const;
  std::vector<std::string> warnings() const;

  /// Passes each picture that the model sees, with its index, in order. A video that holds less
  /// than it promised is laid out again, once, and the pictures then start over from index 0.
  void decode(int threads, const std::function<void(int index, Image)>& on_picture);

  /// Decodes and keeps everything, which may also settle how much is pruned.
  Slices decode_slices(int threads, const std::function<void(int slices_done)>& on_progress);

 private:
  void lay_out();

  std::shared_ptr<const Source> source_;
  const Family* family_;
  MediaOptions options_;
  MediaInfo info_;
  ItemPruning pruning_;
  MediaLayout layout_{};
  std::vector<std::string> decoder_warnings_;
};

}  // namespace stillframe
