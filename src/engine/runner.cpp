#include "engine/runner.h"

#include "engine/device.h"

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

Network load_network(const Model& model, const EngineOptions& options, Platform& platform,
                     std::int64_t total_bytes) {
  const std::string& name = model.repository->name();
  const std::unique_ptr<Weights> weights = options.load_format == LoadFormat::kDummy
                                               ? model.checkpoint.dummy_weights()
                                               : model.checkpoint.open_weights();
  const auto report = [&](std::int64_t bytes) {
    if (model.on_progress) model.on_progress({Progress::Stage::kLoad, name, bytes, total_bytes});
  };
  const nn::Loader loader(platform, *weights,
                          {.rounds_decoder_to_4_bits = options.quantization == Quantization::kInt4,
                           .on_progress = report});
  Network network = model.family->load(loader);
  // A tensor left over means that the model is not quite the one that we would be running.
  if (const std::vector<std::string> unused = loader.unused(); !unused.empty()) {
    fail("{}: its config has no place for the tensor {}{}", name, unused.front(),
         unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : "");
  }
  return network;
}

StepLimits step_limits(const EngineOptions& options, const MemoryPlan& memory) {
  const BatcherLimits batcher{.pages = memory.kv_pages,
                              .page_size = kPageSize,
                              .running = memory.running_requests,
                              .longest_chunk = options.long_prefill_token_threshold,
                              .snapshots = memory.snapshots,
                              .windows = memory.windows,
                              .speculative_tokens = memory.speculates ? kSpeculativeRows : 0};
  return {{batcher, memory.step_tokens, memory.encoder_batch_patches},
          memory.decoder_workspace.bytes};
}

}  // namespace

Runner::Runner(std::shared_ptr<const Model> model, const EngineOptions& options, MemoryPlan memory)
    : model_(std::move(model)),
      memory_(std::move(memory)),
      caches_prefixes_(options.enable_prefix_caching),
      platform_(open_planned_device(options, memory_)),
      network_(load_network(*model_, options, *platform_, memory_.weights.bytes)),
      worker_(network_, model_->family->costs().decoder, *platform_, step_limits(options, memory_)),
      media_(memory_, caches_prefixes_ || memory_.encoder_cache.bytes > 0) {}

void Runner::check(const PromptPlan& plan) const {
  if (plan.model != model_) fail("the prompt was prepared by another processor than the engine's");
  for (const Segment& segment : plan.segments) {
    if (const auto* ids = std::get_if<std::vector<TokenId>>(&segment)) {
      check_vocabulary(*ids, vocabulary());
    }
  }
}

std::optional<Digest> Runner::prefix_cache_salt(std::string_view cache_salt) const {
  if (!caches_prefixes_) return std::nullopt;
  return Hasher().add_text(cache_salt).finish();
}

}  // namespace stillframe
