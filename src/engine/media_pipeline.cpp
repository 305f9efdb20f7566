#include "engine/media_pipeline.h"

#include "base/cancellation.h"
#include "engine/memory/admission.h"

namespace stillframe {

using Stage = Progress::Stage;

/// One call of `encode`.
class MediaPipeline::Run {
 public:
  Run(MediaPipeline& pipeline, PromptPlan& plan, const RequestOptions& request)
      : pipeline_(pipeline), plan_(plan), request_(request), work_(plan.items.size()) {}

  Outcome operator()() && {
    plan_.shrink_images_to_fit(pipeline_.memory_.kv_rows());
    plan_.require_room(pipeline_.memory_.kv_rows());
    identify();
    take_cached();
    admit(plan_, pipeline_.memory_);
    timings_.media = plan_.time_taken + stopwatch_.lap();

    MemoryBudget::Lease lease = pipeline_.budget_.take(media_needs(plan_, pipeline_.memory_).peak(),
                                                       request_.stop, request_.priority);
    timings_.queue += stopwatch_.lap();

    take_cached();  // Others may have encoded them during the wait.
    // Everything is decoded first: that is quick, and a bad file then costs no encoding.
    decode();
    // A video that held less than it promised has fewer frames now, which may be larger.
    const MediaNeeds needs = media_needs(plan_, pipeline_.memory_);
    resize(lease, needs.held + needs.encoding);
    timings_.media += stopwatch_.lap();

    encode_all(needs.on_device);
    plan_.assemble();
    plan_.require_room(pipeline_.memory_.kv_rows());  // A pruner may not have been able to count.
    lease.shrink_to(own_bytes_);
    return {std::move(lease), timings_, reports()};
  }

 private:
  struct Work {
    Digest key{};
    Slices slices{};
    int patches_encoded = 0;
  };

  void identify() {
    if (!pipeline_.uses_keys_) return;
    for (std::size_t i = 0; i < work_.size(); ++i) {
      const MediaItem& item = plan_.items[i];
      const MediaInput& input = item.input();
      const Digest content = input.digest ? *input.digest : input.media->digest();
      work_[i].key = item.key(content, request_.cache_salt);
      if (input.uuid) {
        pipeline_.names_.remember(*input.uuid, request_.cache_salt, {content, item.kind()});
      }
    }
  }

  void take_cached() {
    bool found_any = false;
    for (std::size_t i = 0; i < work_.size(); ++i) {
      if (plan_.items[i].encoded()) continue;
      if (EncoderCache::Item found = pipeline_.cache_.find(work_[i].key)) {
        plan_.items[i].adopt(std::move(found));
        found_any = true;
      }
    }
    if (found_any) plan_.assemble();
  }

  void decode() {
    for (std::size_t i = 0; i < work_.size(); ++i) {
      MediaItem& item = plan_.items[i];
      if (item.encoded()) continue;
      Slices& slices = work_[i].slices;
      item.decode_slices(
          pipeline_.memory_.costs.threads, [&](int index, std::vector<Image> frames) {
            throw_if_stopped(request_.stop);
            slices.resize(index);
            slices.push_back(std::move(frames));
            request_.report({Stage::kDecode, item.name(), index + 1, item.layout().slices});
          });
    }
    plan_.assemble();
    admit(plan_, pipeline_.memory_);
  }

  void resize(MemoryBudget::Lease& lease, std::int64_t bytes) {
    lease.shrink_to(bytes);
    if (lease.try_grow_to(bytes)) return;
    lease.shrink_to(0);  // Two holders that waited for more could wait for each other.
    lease = pipeline_.budget_.take(bytes, request_.stop, request_.priority);
  }

  void encode_all(std::int64_t device_bytes) {
    // Before any item, so that a request never shares the encode of one that still waits for this.
    const MemoryBudget::Lease lease =
        pipeline_.device_budget_.take(device_bytes, request_.stop, request_.priority);
    timings_.queue += stopwatch_.lap();
    for (std::size_t i = 0; i < work_.size(); ++i) encode(plan_.items[i], work_[i]);
  }

  void encode(MediaItem& item, Work& work) {
    if (item.encoded()) return;
    const auto make = [&] {
      std::optional<Overlay> overlay = item.start_overlay(work.slices);
      timings_.media += stopwatch_.lap();
      std::vector<float> embeddings = run_encoder(item, work, overlay);
      timings_.encoder += stopwatch_.lap();
      KeptTokens kept =
          item.pruning().apply(std::move(embeddings), pipeline_.memory_.costs.row_width);
      timings_.prune += stopwatch_.lap();
      EncodedItem encoded = item.package(work.key, std::move(kept), std::move(overlay));
      timings_.media += stopwatch_.lap();
      return encoded;
    };
    item.adopt(pipeline_.uses_keys_ ? pipeline_.cache_.find_or_encode(work.key, request_.stop, make)
                                    : std::make_shared<const EncodedItem>(make()));
    work.slices.clear();
    own_bytes_ += item.encoded()->bytes();  // The cache may not have kept it.
    timings_.queue += stopwatch_.lap();
  }

  /// Returns [the item's tokens, the decoder's row width].
  std::vector<float> run_encoder(const MediaItem& item, Work& work,
                                 std::optional<Overlay>& overlay) {
    const MediaLayout& layout = item.layout();
    const MediaCosts& costs = pipeline_.memory_.costs;
    const std::size_t floats = layout.extent().tokens() * costs.row_width;
    std::vector<float> embeddings;
    embeddings.reserve(floats);

    Jobs jobs(request_.stop);
    const auto before_slice = [&](int index) {
      if (index == 0) timings_.queue += stopwatch_.lap();
      jobs.post(
          [&, index] { request_.report({Stage::kEncode, item.name(), index, layout.slices}); });
    };
    const auto on_rows = [&](std::span<const float> rows) {
      embeddings.insert(embeddings.end(), rows.begin(), rows.end());
    };
    work.patches_encoded = static_cast<int>(layout.extent().patches);
    const auto on_patches = [&](int index, std::vector<int> encoded) {
      jobs.post([&, index, encoded = std::move(encoded)] {
        work.patches_encoded -= layout.slice.patches() - static_cast<int>(encoded.size());
        if (overlay) overlay->mark_reused(index, encoded);
      });
    };
    pipeline_.worker_.start(Encoding{.shape = layout.slice,
                                     .slices = std::move(work.slices),
                                     .patches = item.patches_to_encode(),
                                     .activation_bytes = costs.activations(layout.extent()),
                                     .priority = request_.priority,
                                     .before_slice = before_slice,
                                     .on_rows = on_rows,
                                     .on_patches = on_patches},
                            jobs.link());
    jobs.wait();
    expect(embeddings.size() == floats, "as many rows as the layout promised");
    return embeddings;
  }

  std::vector<MediaReport> reports() const {
    std::vector<MediaReport> reports;
    for (std::size_t i = 0; i < work_.size(); ++i) {
      reports.emplace_back(plan_.items[i].report()).patches_encoded = work_[i].patches_encoded;
      ++pipeline_.items_sought_;
      if (work_[i].patches_encoded == 0) ++pipeline_.items_found_;
    }
    return reports;
  }

  MediaPipeline& pipeline_;
  PromptPlan& plan_;
  const RequestOptions& request_;
  std::vector<Work> work_;  // One for each item.
  std::int64_t own_bytes_ = 0;
  Stopwatch stopwatch_;
  Timings timings_;
};

MediaPipeline::MediaPipeline(const MemoryPlan& memory, Worker& worker, bool uses_keys)
    : memory_(memory),
      worker_(worker),
      uses_keys_(uses_keys),
      budget_(memory.media_budget(Place::kHost)),
      device_budget_(memory.media_budget(Place::kDevice)),
      cache_(memory.encoder_cache.bytes) {}

MediaPipeline::Outcome MediaPipeline::encode(PromptPlan& plan, const RequestOptions& request) {
  return Run(*this, plan, request)();
}

std::shared_ptr<const MediaSource> MediaPipeline::recall(std::string name, const std::string& uuid,
                                                         const MediaOptions& options,
                                                         std::string_view salt) {
  if (const auto content = names_.find(uuid, salt)) {
    const auto [digest, kind] = *content;
    if (const auto item = cache_.find(item_key(digest, kind, options, {options, kind}, salt))) {
      return absent_media(std::move(name), item->info, digest);
    }
  }
  fail("{}: its uuid is not in the cache with these options; send the media with it", name);
}

MediaStats MediaPipeline::stats() const {
  return {budget_.used(), cache_.stats(), items_sought_, items_found_};
}

}  // namespace stillframe
