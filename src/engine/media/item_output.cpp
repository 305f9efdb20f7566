#include "engine/media/item_output.h"

#include <algorithm>

#include "base/indices.h"

namespace stillframe {

Encoding encoding_of(const MediaItem& item, const RequestContext& request, int items) {
  const MediaLayout& layout = item.layout();
  return {.shape = layout.slice,
          .slices = items * layout.slices,
          .activation_bytes = request.memory.costs.activations(layout.extent()),
          .priority = request.options.priority};
}

ItemOutput::ItemOutput(const RequestContext& request, MediaItem& item,
                       std::shared_ptr<MediaEmbeddings> embeddings)
    : request_(request),
      item_(item),
      embeddings_(std::move(embeddings)),
      overlay_(item.start_overlay()) {
  if (item.pruning().needs_whole_clip()) {
    gathered_.resize(item.layout().extent().tokens() * request.memory.costs.embedding_width);
  }
}

void ItemOutput::draw(const DecodedSlice& slice) {
  if (overlay_) overlay_->add(slice.index, slice.frames.back());
}

SliceTask ItemOutput::task_for(DecodedSlice slice) {
  const int first_token = slice.index * item_.layout().grid().group_size();
  // Where the slice's embeddings go. These run on the compute thread.
  std::function<void(Platform&, const Tensor&)> store;
  if (item_.pruning().needs_whole_clip()) {
    store = [this, first_token](Platform& platform, const Tensor& all) {
      const std::size_t width = all.columns();
      platform.download_to(all,
                           std::span(gathered_).subspan(first_token * width, all.rows() * width));
    };
  } else if (item_.pruning().keeps_changed()) {
    store = [this, rank = static_cast<int>(kept_.size()), kept = slice.changed_tokens](
                Platform& platform, const Tensor& all) {
      if (!kept.empty()) embeddings_->add(rank, platform.keep(platform.gather(all, kept)));
    };
    for (const int token : slice.changed_tokens) kept_.push_back(first_token + token);
  } else {
    store = [this, first_token](Platform& platform, const Tensor& all) {
      embeddings_->add(first_token, platform.keep(all));
    };
  }

  SliceTask task{
      .frames = std::move(slice.frames),
      .on_encoded = [this, store, index = slice.index](Platform& platform, EncodedSlice encoded) {
        store(platform, encoded.embeddings);
        request_.mailbox.post([this, index, patches = std::move(encoded.patches),
                               time = encoded.time] { record(index, patches, time); });
      }};
  if (item_.reuses()) task.patches = std::move(slice.patches_with_reuse);
  return task;
}

void ItemOutput::record(int index, std::span<const int> patches, Seconds time) {
  has_begun_ = true;
  request_.timings.encoder += time;
  patches_encoded_ += static_cast<int>(patches.size());
  if (overlay_ && item_.reuses()) overlay_->mark_reused(index, patches);
  request_.options.report(
      {Progress::Stage::kEncode, item_.name(), index + 1, item_.layout().slices});
}

EncodedItem ItemOutput::finish(const Digest& key) {
  if (item_.pruning().needs_whole_clip()) {
    prune_whole_clip();
  } else if (!item_.pruning().keeps_changed()) {
    kept_ = indices_below(item_.layout().grid().size());
  }
  if (overlay_) overlay_->mark_pruned(kept_);

  EncodedItem encoded = item_.describe(key);
  encoded.embedding_bytes = request_.memory.costs.embeddings(std::ssize(kept_));
  encoded.kept = std::move(kept_);
  encoded.embeddings = embeddings_;
  encoded.overlay = std::move(overlay_);
  return encoded;
}

void ItemOutput::prune_whole_clip() {
  const Stopwatch stopwatch;
  const int width = request_.memory.costs.embedding_width;
  KeptTokens kept = item_.pruning().apply(std::exchange(gathered_, {}), width);
  request_.timings.prune += stopwatch.elapsed();

  Jobs upload(request_.worker, request_.mailbox);
  upload.start([&](Platform& platform) {
    // A slice's worth at a time, which is all that the encoder's workspace has room for.
    const std::size_t block = item_.layout().grid().group_size();
    for (std::size_t first = 0; first < kept.indices.size(); first += block) {
      const std::size_t tokens = std::min(block, kept.indices.size() - first);
      const auto values = std::span(kept.embeddings).subspan(first * width, tokens * width);
      embeddings_->add(static_cast<int>(first), platform.keep(platform.upload(values, width)));
    }
  });
  upload.wait();
  kept_ = std::move(kept.indices);
}

}  // namespace stillframe
