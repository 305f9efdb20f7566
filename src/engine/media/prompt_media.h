#pragma once

#include <optional>
#include <vector>

#include "engine/media/item_encoder.h"
#include "engine/media/media_pipeline.h"
#include "engine/prompt/prompt_plan.h"
#include "engine/prompt/sequence.h"

namespace stillframe {

/// The images and videos of one prompt, on their way from bytes to embeddings.
///
/// An item is encoded before the prompt is scheduled if a pruner decides its length, if it is
/// short, or if the encoder cache will keep it. Any other video is *streamed*: it is encoded just
/// ahead of prefill, and each slice's embeddings are freed once they are in the KV cache.
///
/// A request takes all of its media memory at once, before any KV pages, and holds none while it
/// waits for it. So requests cannot deadlock.
class PromptMedia {
 public:
  /// Refuses a prompt that could not finish even alone, waits for memory, and encodes the items
  /// that are not streamed. Only a prompt with one answer `may_stream`, since a stream has one
  /// reader. `plan` must last until `stream` returns. Both throw `LayoutChanged`.
  PromptMedia(MediaPipeline& pipeline, const RequestContext& request, PromptPlan& plan,
              bool may_stream);

  /// The prompt as the decoder takes it.
  Sequence sequence(std::optional<Digest> prefix_cache_salt);

  /// Encodes the streamed videos while that sequence is prefilled. Calls in the mailbox must keep
  /// `computed_tokens` up to date, as `Generation::on_prefill` reports it.
  void stream(const std::optional<int>& computed_tokens);

  /// Frees the memory for decoding, and returns what was done with each item.
  std::vector<MediaReport> finish();

 private:
  struct Item {
    Digest key{};
    std::shared_ptr<const EncodedItem> encoded{};  ///< Held, so that the cache does not evict it.
    bool is_in_cache = false;
    int patches_encoded = 0;
    // If it is streamed:
    std::shared_ptr<MediaEmbeddings> stream{};
    std::vector<TokenRange> slices{};  ///< Where each is in the prompt.
  };

  void identify();
  void take_cached();
  void take_memory();
  void encode_or_leave_to_stream(int index);
  /// Fills in `item.encoded` through the encoder cache, unless that cannot set `room` bytes aside.
  void share(Item& item, const std::function<EncodedItem()>& make, std::int64_t room = 0);
  EncodedItem encode(int index);
  /// Encodes the whole run of an image, and gives the images after it their results too.
  EncodedItem encode_with_run(int index);
  void stream(int index, const std::optional<int>& computed_tokens);

  MediaPipeline& pipeline_;
  RequestContext request_;
  PromptPlan& plan_;
  bool may_stream_;
  MemoryBudget::Lease lease_;
  MemoryBudget::Lease device_lease_;
  std::vector<Item> items_;
};

}  // namespace stillframe
