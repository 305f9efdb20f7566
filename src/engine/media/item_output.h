#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/compute/jobs.h"
#include "engine/memory/memory_plan.h"
#include "engine/prompt/media_item.h"
#include "engine/request_options.h"

namespace stillframe {

/// What the stages of one request share.
struct RequestContext {
  Worker& worker;
  const MemoryPlan& memory;
  const RequestOptions& options;
  Mailbox& mailbox;
  Timings& timings;  ///< Each stage adds its own time.
};

/// The vision encoder's job for an item, or for `items` of its shape in a row.
Encoding encoding_of(const MediaItem& item, const RequestContext& request, int items = 1);

/// Collects what the vision encoder makes of one item's slices, and prunes it. A pruner that needs
/// the whole clip, such as EVS, gathers the slices and runs at the end.
class ItemOutput {
 public:
  ItemOutput(const RequestContext& request, MediaItem& item,
             std::shared_ptr<MediaEmbeddings> embeddings);

  /// Shows a decoded slice in the overlay, if there is one.
  void draw(const DecodedSlice& slice);
  /// The task that encodes the next slice into this, which must outlive the task's job.
  SliceTask task_for(DecodedSlice slice);

  /// Call it once all of those tasks are done.
  EncodedItem finish(const Digest& key);
  bool has_begun() const { return has_begun_; }
  int patches_encoded() const { return patches_encoded_; }

 private:
  /// Runs on the request's thread, after each slice.
  void record(int index, std::span<const int> patches, Seconds time);
  void prune_whole_clip();

  RequestContext request_;
  MediaItem& item_;
  std::shared_ptr<MediaEmbeddings> embeddings_;
  std::optional<Overlay> overlay_;
  std::vector<int> kept_;        // Token indices in the item's grid.
  std::vector<float> gathered_;  // For a pruner that needs the whole clip: [tokens, width]
  int patches_encoded_ = 0;
  bool has_begun_ = false;
};

}  // namespace stillframe
