#include "engine/media/item_encoder.h"

#include "base/cancellation.h"

namespace stillframe {

ItemEncoder::ItemEncoder(const RequestContext& request, MediaItem& item,
                         std::shared_ptr<MediaEmbeddings> embeddings)
    : request_(request),
      item_(item),
      output_(request, item, std::move(embeddings)),
      queue_(request.worker, request.mailbox, encoding_of(item, request)) {}

void ItemEncoder::run(const std::function<bool(const DecodedSlice&)>& should_encode) {
  decoding_.lap();
  item_.decode_slices(request_.memory.costs.threads, [&](DecodedSlice slice) {
    throw_if_stopped(request_.options.stop);
    output_.draw(slice);
    request_.timings.media += decoding_.lap();
    if (!output_.has_begun()) {
      request_.options.report(
          {Progress::Stage::kDecode, item_.name(), slice.index + 1, item_.layout().slices});
    }
    if (should_encode(slice)) queue_.push(output_.task_for(std::move(slice)));
    decoding_.lap();
  });
  request_.timings.media += decoding_.lap();
}

void ItemEncoder::wait_until(const std::function<bool()>& is_ready) {
  if (is_ready()) return;
  queue_.flush();
  request_.mailbox.run_until(is_ready);
}

EncodedItem ItemEncoder::finish(const Digest& key) {
  if (!output_.has_begun()) {
    request_.options.report({Progress::Stage::kEncode, item_.name(), 0, item_.layout().slices});
  }
  queue_.finish();
  return output_.finish(key);
}

}  // namespace stillframe
