#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

namespace stillframe {

/// Names one image or video in the queue, and is also its rank. After priority, items go by when
/// they would end if they began on arrival. So an image passes a long video, items of one size keep
/// their order, and none is passed for ever.
struct ItemId {
  int priority;
  std::int64_t due;  ///< The count of patches encoded, over all items, at which it would end.
  std::int64_t arrival;

  auto operator<=>(const ItemId&) const = default;
};

/// The vision encoder's half of the scheduler: it decides which slices are encoded next.
class EncoderQueue {
 public:
  /// Slices share a batch as long as it has at most `batch_patches`. A larger slice runs alone.
  explicit EncoderQueue(int batch_patches) : batch_patches_(batch_patches) {}

  /// An item of about this many patches, whose slices will follow as they are decoded.
  ItemId add(std::int64_t patches, int priority);
  /// A slice that reads a patch cache depends on the one before it, and so `runs_alone`.
  void add_slice(ItemId id, int patches, bool runs_alone);
  void remove(ItemId id) { items_.erase(id); }

  /// Takes the next batch out of the queue: for each slice in it, the item whose oldest it is.
  std::vector<ItemId> take_batch();

 private:
  struct Slice {
    int patches;
    bool runs_alone;
  };

  int batch_patches_;
  std::map<ItemId, std::deque<Slice>> items_;
  std::int64_t patches_taken_ = 0;
  std::int64_t arrivals_ = 0;
};

}  // namespace stillframe
