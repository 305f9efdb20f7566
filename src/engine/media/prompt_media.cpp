#include "engine/media/prompt_media.h"

#include "base/indices.h"
#include "engine/media/image_run.h"
#include "engine/memory/admission.h"

namespace stillframe {
namespace {

/// Guesses, as a video is decoded, whether the tokens that change will overflow the context. The
/// rest of it is then counted before more is encoded, so that a refusal does not cost minutes.
class OverflowForecast {
 public:
  /// `room` is the number of tokens that the rest of the prompt leaves for this item.
  OverflowForecast(const MediaItem& item, int room) : item_(item), room_(room) {}

  bool expects_overflow(const DecodedSlice& slice) {
    const TokenGrid grid = item_.layout().grid();
    if (grid.size() <= room_ || !item_.pruning().needs_changes()) return false;
    if (!item_.pruning().keeps_changed()) return true;  // Only that pruner can say what it keeps.
    kept_ += std::ssize(slice.changed_tokens);
    if (slice.index < kFewestSlices) return kept_ > room_;
    // The first slice is always kept whole, so it says nothing of the others.
    const std::int64_t later = (kept_ - grid.group_size()) * (grid.groups - 1) / slice.index;
    return grid.group_size() + later > room_;
  }

 private:
  static constexpr int kFewestSlices = 8;

  const MediaItem& item_;
  int room_;
  std::int64_t kept_ = 0;
};

/// What the encoder cache would need to keep an item that is not pruned.
std::int64_t unpruned_bytes(const MediaItem& item, const MediaCosts& costs) {
  const int tokens = item.layout().grid().size();
  return EncodedItem::bookkeeping_bytes(item.info(), tokens) + costs.embeddings(tokens) +
         (item.draws_overlay() ? Overlay::most_bytes(item.layout().slices) : 0);
}

}  // namespace

PromptMedia::PromptMedia(MediaPipeline& pipeline, const RequestContext& request, PromptPlan& plan,
                         bool may_stream)
    : pipeline_(pipeline),
      request_(request),
      plan_(plan),
      may_stream_(may_stream),
      lease_(pipeline.budget_),
      device_lease_(pipeline.device_budget_),
      items_(plan.items.size()) {
  const Stopwatch stopwatch;
  plan_.shrink_images_to_fit(request_.memory.kv_tokens());
  plan_.require_room(request_.memory.kv_tokens());
  identify();
  take_cached();
  admit(plan_, request_.memory, may_stream_);
  request_.timings.media += stopwatch.elapsed();

  take_memory();
  take_cached();  // Other requests may have encoded some during the wait.
  for (int index = 0; index < std::ssize(items_); ++index) encode_or_leave_to_stream(index);
  plan_.assemble();
  plan_.require_room(request_.memory.kv_tokens());  // Some pruners cannot count in advance.
}

void PromptMedia::identify() {
  if (!pipeline_.uses_keys_) return;
  const std::string& salt = request_.options.cache_salt;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const MediaItem& item = plan_.items[i];
    const Digest content = item.input().media->digest();
    Digest& key = items_[i].key = item.key(content, salt);
    // With reuse, an image's embeddings depend on those before it in its run.
    if (item.follows_in_run()) {
      key = Hasher()
                .add(key)
                .add(items_[i - 1].key)
                .add(item.options().video_reuse_threshold)
                .finish();
    }
    if (const auto& uuid = item.input().uuid) {
      pipeline_.names_.remember(*uuid, salt, {content, item.kind()});
    }
  }
}

void PromptMedia::take_cached() {
  bool found_any = false;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    Item& item = items_[i];
    if (item.encoded) continue;
    item.encoded = pipeline_.cache_.find(item.key);
    if (!item.encoded) continue;
    plan_.items[i].adopt(item.encoded);
    item.is_in_cache = found_any = true;
  }
  if (found_any) plan_.assemble();
}

void PromptMedia::take_memory() {
  const MediaNeeds needs = media_needs(plan_, request_.memory, may_stream_);
  const RequestOptions& options = request_.options;
  lease_ = pipeline_.budget_.take(needs.on_host, options.stop, options.priority);
  device_lease_ = pipeline_.device_budget_.take(needs.on_device, options.stop, options.priority);
}

void PromptMedia::encode_or_leave_to_stream(int index) {
  Item& item = items_[index];
  MediaItem& media = plan_.items[index];
  if (item.encoded) return;
  const bool can_stream = may_stream_ && is_streamable(media, request_.memory.costs);
  if (pipeline_.uses_keys_ || !can_stream) {
    // The request has no memory for all of such a video's embeddings, so the cache must have.
    const std::int64_t room = can_stream ? unpruned_bytes(media, request_.memory.costs) : 0;
    share(item, [&] { return encode(index); }, room);
  }
  if (item.encoded) return media.adopt(item.encoded);
  item.stream = std::make_shared<MediaEmbeddings>(media.layout().grid().size());
}

void PromptMedia::share(Item& item, const std::function<EncodedItem()>& make, std::int64_t room) {
  if (!pipeline_.uses_keys_) {
    item.encoded = std::make_shared<const EncodedItem>(make());
    return;
  }
  item.encoded = pipeline_.cache_.find_or_encode(item.key, room, request_.options.stop, make);
  item.is_in_cache = item.encoded && pipeline_.cache_.find(item.key) == item.encoded;
}

EncodedItem PromptMedia::encode(int index) {
  MediaItem& media = plan_.items[index];
  if (media.is_in_run()) return encode_with_run(index);
  ItemEncoder encoder(request_, media, std::make_shared<MediaEmbeddings>());
  OverflowForecast forecast(media, request_.memory.context_tokens - 1 - plan_.length);
  std::optional<int> paused_at;
  encoder.run([&](const DecodedSlice& slice) {
    if (!paused_at && forecast.expects_overflow(slice)) paused_at = slice.index;
    return !paused_at;
  });
  plan_.assemble();
  plan_.require_room(request_.memory.kv_tokens());
  if (paused_at) encoder.run([&](const DecodedSlice& slice) { return slice.index >= *paused_at; });

  EncodedItem encoded = encoder.finish(items_[index].key);
  items_[index].patches_encoded = encoder.patches_encoded();
  return encoded;
}

EncodedItem PromptMedia::encode_with_run(int index) {
  const int first = index - *plan_.items[index].run_index();
  int end = first + 1;
  while (end < std::ssize(items_) && plan_.items[end].follows_in_run()) ++end;
  // Even an image that was cached is encoded again, since the patch cache needs it for the next.
  std::vector<Digest> keys;
  for (int i = first; i < end; ++i) {
    plan_.items[i].forget_encoding();
    keys.push_back(items_[i].key);
  }
  std::vector<EncodedImage> run =
      encode_image_run(request_, std::span(plan_.items).subspan(first, end - first), keys);

  for (int i = first; i < end; ++i) {
    Item& item = items_[i];
    EncodedImage& image = run[i - first];
    item.patches_encoded = image.patches_encoded;
    if (i == index) continue;
    if (!item.encoded) share(item, [&] { return std::move(image.item); });
    plan_.items[i].adopt(item.encoded);
  }
  return std::move(run[index - first].item);
}

Sequence PromptMedia::sequence(std::optional<Digest> prefix_cache_salt) {
  std::vector<std::vector<int>> kept;
  std::vector<SequenceMedia> media;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const auto& [key, encoded, is_in_cache, patches, stream, slices] = items_[i];
    const MediaItem& item = plan_.items[i];
    kept.push_back(encoded ? encoded->kept : indices_below(item.layout().grid().size()));
    // A damaged video's pages may have been cached under the layout that it was then found not to
    // have, so the two layouts must differ in their keys.
    media.push_back({Hasher().add(key).add(item.was_corrected()).finish(),
                     encoded ? encoded->embeddings : stream});
  }
  Placement placement = place_tokens(plan_.segments, kept, plan_.model->family->position_scheme());

  for (int at = 0; at < std::ssize(placement.tokens); ++at) {
    const auto* token = std::get_if<MediaToken>(&placement.tokens[at].content);
    if (!token || !items_[token->item].stream) continue;
    const int size = plan_.items[token->item].layout().grid().group_size();
    if (token->index % size == 0) items_[token->item].slices.push_back({at, at + size});
  }
  return {std::move(placement), std::move(media), prefix_cache_salt};
}

void PromptMedia::stream(const std::optional<int>& computed_tokens) {
  for (const int index : plan_.order) {
    if (items_[index].stream) stream(index, computed_tokens);
  }
}

void PromptMedia::stream(int index, const std::optional<int>& computed_tokens) {
  Item& item = items_[index];
  MediaItem& media = plan_.items[index];
  ItemEncoder encoder(request_, media, item.stream);
  encoder.wait_until([&] { return computed_tokens.has_value(); });
  encoder.run([&](const DecodedSlice& slice) {
    const TokenRange own = item.slices[slice.index];
    encoder.wait_until([&] { return own.first < *computed_tokens + request_.memory.costs.window; });
    // A slice whose pages the prefix cache had is skipped, unless reuse needs it for a later one.
    return (media.reuses() ? item.slices.back() : own).end > *computed_tokens;
  });
  item.encoded = std::make_shared<const EncodedItem>(encoder.finish(item.key));
  item.patches_encoded = encoder.patches_encoded();
  item.stream->close();
  request_.worker.wake();
}

std::vector<MediaReport> PromptMedia::finish() {
  const MediaCosts& costs = request_.memory.costs;
  std::vector<MediaReport> reports;
  std::int64_t embedding_bytes = 0;
  std::int64_t other_bytes = 0;
  for (std::size_t i = 0; i < items_.size(); ++i) {
    const Item& item = items_[i];
    MediaItem& media = plan_.items[i];
    if (item.stream) media.adopt(item.encoded);
    reports.emplace_back(media.report()).patches_encoded = item.patches_encoded;
    ++pipeline_.items_sought_;
    if (item.patches_encoded == 0 && !item.stream) ++pipeline_.items_found_;
    if (item.is_in_cache) continue;
    embedding_bytes += item.stream ? costs.streamed_embeddings(media.layout().extent())
                                   : item.encoded->embedding_bytes;
    other_bytes += item.encoded->bytes() - item.encoded->embedding_bytes;
  }
  const bool is_on_device = request_.memory.device_limit.has_value();
  lease_.shrink_to(other_bytes + (is_on_device ? 0 : embedding_bytes));
  device_lease_.shrink_to(is_on_device ? embedding_bytes : 0);
  return reports;
}

}  // namespace stillframe
