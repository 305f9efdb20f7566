#pragma once

#include <span>
#include <vector>

#include "models/layout.h"

namespace stillframe {

/// Small pictures of an item's slices, on which to show what was skipped. Of more than
/// `kMostPictures` slices, it has that many, evenly spread.
class Overlay {
 public:
  static constexpr int kMostPictures = 64;

  /// `shown` gives the pictures' aspect, since a model may be given them stretched.
  Overlay(const MediaLayout& layout, const Slices& slices, Size shown);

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
  std::vector<int> slices_;  // That the pictures show.
  std::vector<Image> pictures_;
};

/// The pictures in rows of eight, with each item starting a new row. Items past the 256th picture
/// are left out.
Image contact_sheet(std::span<const Overlay* const> overlays);

}  // namespace stillframe
