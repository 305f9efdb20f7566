#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "models/family.h"
#include "stillframe/message.h"

namespace stillframe {

/// One image or video of a request, probed and laid out.
class MediaItem {
 public:
  /// `family` must outlive the item.
  MediaItem(const MediaFile& file, const Family& family, const MediaOptions& options);

  std::string name() const { return source_->name(); }
  MediaKind kind() const { return info_.kind; }
  const MediaLayout& layout() const { return layout_; }
  MediaReport report() const;
  std::vector<std::string> warnings() const;

  /// Passes each slice with its index, in order. A video that holds less than it promised is laid
  /// out again, once, and the slices then start over from index 0.
  void decode(int threads, const std::function<void(int index, Image)>& on_slice);

 private:
  std::shared_ptr<const Source> source_;
  const Family* family_;
  MediaOptions options_;
  MediaInfo info_;
  MediaLayout layout_;
  std::vector<std::string> decoder_warnings_;
};

}  // namespace stillframe
