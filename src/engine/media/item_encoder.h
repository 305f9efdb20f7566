#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "engine/media/slice_queue.h"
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

/// Takes one image or video through the pipeline, slice by slice, on the request's thread:
///
///     decode -> find the changes -> [SliceQueue] -> encode -> prune -> MediaEmbeddings
///
/// A pruner that needs the whole clip, such as EVS, gathers the slices and runs at the end.
class ItemEncoder {
 public:
  ItemEncoder(const RequestContext& request, MediaItem& item,
              std::shared_ptr<MediaEmbeddings> embeddings);

  /// Decodes the whole item, and encodes the slices that `should_encode` accepts. A second call may
  /// encode slices after those of the first. Throws `LayoutChanged`.
  void run(const std::function<bool(const DecodedSlice&)>& should_encode);

  /// For `should_encode`, to wait for a later stage. What has been decoded is encoded meanwhile.
  void wait_until(const std::function<bool()>& is_ready);

  /// Waits for the encoder, and prunes.
  EncodedItem finish(const Digest& key);
  int patches_encoded() const { return patches_encoded_; }

 private:
  void push(DecodedSlice slice);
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
  bool has_encoded_ = false;
  Stopwatch decoding_;
  SliceQueue queue_;  // Last, since its jobs refer to the other members.
};

}  // namespace stillframe
