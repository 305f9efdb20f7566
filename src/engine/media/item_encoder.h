#pragma once

#include <functional>
#include <memory>

#include "engine/media/item_output.h"
#include "engine/media/slice_queue.h"

namespace stillframe {

/// Takes one image or video through the pipeline, slice by slice, on the request's thread:
///
///     decode -> find the changes -> [SliceQueue] -> encode -> prune -> MediaEmbeddings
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
  int patches_encoded() const { return output_.patches_encoded(); }

 private:
  RequestContext request_;
  MediaItem& item_;
  ItemOutput output_;
  Stopwatch decoding_;
  SliceQueue queue_;  // Last, since its jobs refer to the other members.
};

}  // namespace stillframe
