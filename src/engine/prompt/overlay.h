#pragma once

#include <span>
#include <vector>

#include "models/layout.h"

namespace stillframe {

/// Thumbnails of an item's slices, which show what reuse and pruning skipped. Of more than
/// `kMostPictures` slices, it has that many, evenly spread.
class Overlay {
 public:
  static constexpr int kMostPictures = 64;

  /// `shown` gives the aspect ratio to draw at, since a model may be given stretched pictures.
  Overlay(const MediaLayout& layout, Size shown);

  /// Is given each slice's last frame, in order. A slice that it has already seen is ignored.
  void add(int slice, const Image& frame);
  /// Tints blue all but the `encoded` patches of a slice.
  void mark_reused(int slice, std::span<const int> encoded);
  /// Darkens all but the `kept` tokens.
  void mark_pruned(std::span<const int> kept);

  const std::vector<Image>& pictures() const { return pictures_; }
  std::int64_t bytes() const;
  /// The most that one of this many slices takes.
  static std::int64_t most_bytes(int slices);

 private:
  Size patch_grid_;
  TokenGrid grid_;
  Size picture_size_;
  std::vector<int> slices_;  // The index of the slice that each picture shows.
  std::vector<Image> pictures_;
};

/// The pictures in rows of eight, with each item starting a new row. Items past the 256th picture
/// are left out.
Image contact_sheet(std::span<const Overlay* const> overlays);

}  // namespace stillframe
