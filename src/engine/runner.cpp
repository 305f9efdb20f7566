#include "engine/runner.h"

#include "checkpoint/random_weights.h"
#include "engine/device.h"
#include "media/image_file.h"

namespace stillframe {
namespace {

std::unique_ptr<Platform> open_planned_device(const EngineOptions& options,
                                              const MemoryPlan& memory) {
  std::unique_ptr<Platform> platform = open_device(options);
  if (platform->description() != memory.device) {
    fail("the memory was planned for {}, which then failed to open; see `stillframe platforms`",
         memory.device);
  }
  return platform;
}

Network load_network(const Model& model, LoadFormat format, Platform& platform,
                     std::int64_t total_bytes) {
  const std::string& name = model.repository->name();
  const std::unique_ptr<Weights> weights = format == LoadFormat::kDummy
                                               ? std::make_unique<RandomWeights>()
                                               : open_safetensors(*model.repository);
  const nn::Loader loader(platform, *weights, [&](std::int64_t bytes) {
    if (model.on_progress) model.on_progress({Progress::Stage::kLoad, name, bytes, total_bytes});
  });
  Network network = model.family->load(loader);
  // A tensor left over means that the model is not quite the one that we would be running.
  if (const std::vector<std::string> unused = loader.unused(); !unused.empty()) {
    fail("{}: config.json has no place for the tensor {}{}", name, unused.front(),
         unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : "");
  }
  return network;
}

StepLimits step_limits(const EngineOptions& options, const MemoryPlan& memory) {
  return {.scheduler = {.pages = memory.kv_pages,
                        .page_size = kPageSize,
                        .running = memory.running_requests,
                        .longest_chunk = options.long_prefill_token_threshold,
                        .snapshots = memory.snapshots},
          .rows = options.max_num_batched_tokens};
}

/// A step would otherwise fail on such a token, with all the requests in it.
void check_tokens(const PromptPlan& plan, int vocabulary) {
  for (const Segment& segment : plan.segments) {
    const auto* tokens = std::get_if<std::vector<TokenId>>(&segment);
    if (!tokens) continue;
    for (const TokenId token : *tokens) {
      if (token >= 0 && token < vocabulary) continue;
      fail("the prompt's token {} is outside the model's vocabulary of {}", token, vocabulary);
    }
  }
}

std::string draw_overlay(const PromptPlan& plan) {
  std::vector<const Overlay*> overlays;
  for (const MediaItem& item : plan.items) {
    if (const auto& overlay = item.encoded()->overlay) overlays.push_back(&*overlay);
  }
  return overlays.empty() ? "" : encode_png(contact_sheet(overlays));
}

}  // namespace

Runner::Runner(std::shared_ptr<const Model> model, const EngineOptions& options, MemoryPlan memory)
    : model_(std::move(model)),
      memory_(std::move(memory)),
      caches_prefixes_(options.enable_prefix_caching),
      platform_(open_planned_device(options, memory_)),
      network_(load_network(*model_, options.load_format, *platform_, memory_.weights.bytes)),
      worker_(network_, model_->family->costs().decoder, *platform_, step_limits(options, memory_),
              memory_.decoder_activation_bytes),
      media_(memory_, worker_, caches_prefixes_ || memory_.encoder_cache.bytes > 0) {}

ReadyPrompt Runner::make_ready(PromptPlan plan, const RequestOptions& request) {
  if (plan.model != model_) fail("the prompt was prepared by another processor than the engine's");
  check_tokens(plan, vocabulary());
  auto [lease, timings, reports] = media_.encode(plan, request);

  Stopwatch stopwatch;
  std::string overlay_png = draw_overlay(plan);
  timings.media += stopwatch.lap();

  std::vector<std::vector<int>> kept;
  kept.reserve(plan.items.size());
  std::vector<std::shared_ptr<const EncodedItem>> items;
  for (const MediaItem& item : plan.items) {
    kept.push_back(items.emplace_back(item.encoded())->kept.indices);
  }
  std::optional<Digest> salt;
  if (caches_prefixes_) salt = Hasher().add_text(request.cache_salt).finish();
  Rows rows(place_rows(plan.segments, kept, model_->family->position_scheme()), std::move(items),
            salt);
  timings.prefill = stopwatch.elapsed();

  const int length = rows.size();
  return {.lease = std::move(lease),
          .rows = std::move(rows),
          .room = std::min(model_->context_length, memory_.kv_rows()) - length,
          .report = {.prompt_tokens = length,
                     .timings = timings,
                     .media = std::move(reports),
                     .warnings = text_of(plan.warnings(), model_->spelling),
                     .overlay_png = std::move(overlay_png)}};
}

}  // namespace stillframe
