#include "engine/memory/memory_plan.h"

#include <algorithm>
#include <array>

#include "engine/device.h"
#include "engine/memory/largest_media.h"
#include "engine/memory/limits.h"
#include "engine/memory/sharing.h"
#include "engine/memory/watch_needs.h"
#include "media/content_cache.h"
#include "media/source/snapshot.h"
#include "media/source/verified_file.h"
#include "models/dry_run.h"
#include "models/patch_cache.h"
#include "options/checks.h"

namespace stillframe {
namespace {

constexpr std::int64_t kFloat = sizeof(float);

MemoryPart plan_program(const Model& model, int requests) {
  // Measured on Debian 12, with room to spare: the libraries, and a thread with its buffers.
  constexpr std::int64_t kLibraries = 96 * kMebibyte;
  constexpr std::int64_t kToken = 512;
  constexpr std::int64_t kRequest = 256 * kKibibyte;
  // Copies of small files, and what is remembered about large ones.
  constexpr std::int64_t kLocalFiles = kSnapshotBudget + kContentCacheBytes + kChecksumCacheBytes;
  const int tokens = model.tokenizer.size();
  return {"program",
          kLibraries + kLocalFiles + GrammarCompiler::kCacheBytes + tokens * kToken +
              requests * kRequest,
          fmt::format("{} of code and libraries + {} of local files + {} of grammars + "
                      "{} vocabulary entries x {} + {} requests x {}",
                      format_bytes(kLibraries), format_bytes(kLocalFiles),
                      format_bytes(GrammarCompiler::kCacheBytes), tokens, format_bytes(kToken),
                      requests, format_bytes(kRequest)),
          {"max_num_seqs", "max_queued_requests"}};
}

/// Plans one slot, which `plan_more_slots` adds to.
void plan_first_slot(MemoryPlan& plan, const nn::KvLayout& kv, const Platform& platform,
                     int context_length, int step_tokens) {
  plan.slots.options = {"max_num_seqs", "max_memory"};
  if (kv.recurrent_layers > 0) {
    plan.slots.name = "recurrent state";
    plan.slots.bytes = plan.slot_bytes =
        kv.recurrent_layers * platform.state_bytes(kv.state_shape(1));
  } else if (kv.sliding.layers > 0) {
    const std::int64_t page_bytes = kv.sliding.layers * platform.kv_bytes(kv.sliding_shape(1));
    const int window = std::min(kv.sliding.window, context_length);
    const int pages = WindowPool::pages_for_a_request(window, kPageSize);
    plan.windows = {window, pages + step_tokens / kPageSize};
    plan.slots.name = "sliding windows";
    plan.slots.bytes = plan.windows->pages * page_bytes;
    plan.slot_bytes = pages * page_bytes;
  }
}

/// Fills in the parts that cannot be cut, and the units of the others.
MemoryPlan plan_fixed_parts(const Model& model, const EngineOptions& options, int queue_length) {
  MemoryPlan plan{};
  const std::unique_ptr<Platform> platform =
      open_device(options, [&](std::string line) { plan.warnings.push_back(std::move(line)); });
  dry_run(*model.family, *platform);
  const std::unique_ptr<Weights> weights = model.checkpoint.dummy_weights();
  const nn::Loader loader(
      *platform, *weights,
      {.only_measures = true,
       .rounds_decoder_to_4_bits = options.quantization == Quantization::kInt4});
  const auto [encoder, decoder] = model.family->load(loader);
  const ModelCosts costs = model.family->costs();

  plan.device = platform->description();
  if (const auto own = platform->own_memory()) plan.device_limit = plan_device_limit(options, *own);
  plan.limit = plan_host_limit(options, !plan.device_limit);
  plan.program = plan_program(model, options.max_num_seqs + queue_length);
  const std::int64_t packed_bytes = loader.bytes() - loader.host_bytes();
  plan.weights = {
      "weights",
      packed_bytes,
      fmt::format("{:.1f} million x {:.2f} B", static_cast<double>(loader.parameters()) / 1e6,
                  static_cast<double>(packed_bytes) / loader.parameters()),
      {"quantization"}};
  // Some tables stay on the host, even if the other weights go to a device's own memory.
  if (loader.host_bytes() > 0) {
    MemoryPart& on_host = plan.device_limit ? plan.program : plan.weights;
    on_host.bytes += loader.host_bytes();
    on_host.arithmetic += fmt::format(" + {} of embeddings", format_bytes(loader.host_bytes()));
  }

  const Overhead overhead = platform->overhead();
  plan.device_scratch = {"device scratch", overhead.scratch_bytes, "as the plugin asks"};
  if (overhead.host_bytes > 0) {
    plan.program.bytes += overhead.host_bytes;
    plan.program.arithmetic +=
        fmt::format(" + {} for the plugin", format_bytes(overhead.host_bytes));
  }

  // A GPU is busy only with many rows, and takes little longer for them than for few.
  plan.step_tokens = options.max_num_batched_tokens.value_or(plan.device_limit ? 2048 : 512);
  // A bidirectional span is never split, and may overrun a step's budget.
  const std::int64_t tokens =
      std::min(std::int64_t{plan.step_tokens} + decoder->bidirectional_tokens(),
               std::int64_t{options.max_num_seqs} * model.context_length);
  const nn::KvLayout kv = decoder->kv_layout();
  // A recurrent state cannot be taken back to before a draft that proved wrong.
  plan.speculates = options.speculative_decoding && kv.recurrent_layers == 0;
  const std::int64_t answers = std::min<std::int64_t>(
      tokens, std::max(options.max_num_seqs, plan.speculates ? kSpeculativeRows : 0));
  // A token's embedding is held twice: as it is looked up, and in the packed batch.
  const std::int64_t token_bytes = kFloat * (costs.decoder.floats + 2 * decoder->embedding_width());
  const std::int64_t logit_bytes = kFloat * decoder->vocabulary();
  plan.decoder_workspace = {
      "decoder workspace",
      tokens * token_bytes + answers * logit_bytes,
      fmt::format("{} tokens x {} + {} answers x {} of logits", tokens, format_bytes(token_bytes),
                  answers, format_bytes(logit_bytes)),
      {"max_num_batched_tokens", "max_num_seqs"}};

  plan.kv_page_bytes = kv.layers * platform->kv_bytes(kv.layer_shape(1));
  plan.most_kv_pages = 1 << 21;
  if (const auto largest = platform->max_kv_bytes()) {
    plan.most_kv_pages =
        std::min(plan.most_kv_pages, *largest / platform->kv_bytes(kv.layer_shape(1)));
  }
  plan_first_slot(plan, kv, *platform, model.context_length, static_cast<int>(tokens));
  plan.costs = {.embedding_width = decoder->embedding_width(),
                .class_tokens = encoder->class_tokens(),
                .patch_floats = costs.encoder.floats,
                .store_page_bytes = platform->kv_bytes(encoder->kv_layout().layer_shape(1)),
                .cache_page_bytes = PatchCache::bytes_per_page(*encoder, *platform),
                .threads = thread_count(options),
                .window = std::int64_t{kStepsPerWindow} * plan.step_tokens};
  return plan;
}

std::int64_t least_bytes(const MemoryPlan& fixed, Place place = Place::kHost) {
  return fixed.total(place) + (fixed.place_of(fixed.kv_cache) == place ? fixed.kv_page_bytes : 0);
}

void require_room_on_device(const Model& model, const MemoryPlan& fixed) {
  const std::int64_t least = least_bytes(fixed, Place::kDevice);
  const MemoryPart& limit = fixed.limit_at(Place::kDevice);
  if (least <= limit.bytes) return;
  fail({.kind = ErrorKind::kOutOfMemory,
        .subject = model.repository->name(),
        .cause = fmt::format("the model needs {} on {}, which is {} more than the limit ({})",
                             format_bytes(least), fixed.device, format_bytes(least - limit.bytes),
                             limit.arithmetic),
        .remedies = {{"raise", "gpu_memory_utilization"}, {"choose a smaller model"}}});
}

[[noreturn]] void refuse_model(const Model& model, const EngineOptions& options,
                               const MemoryPlan& fixed) {
  const std::int64_t least = least_bytes(fixed);
  const auto leanest_in = [&](Quantization quantization) {
    return least_bytes(plan_fixed_parts(
        model, {.device = "cpu", .quantization = quantization, .max_num_seqs = 1}, 0));
  };
  const bool needs_4_bits = options.quantization == Quantization::kInt4 ||
                            leanest_in(Quantization::kInt8) > fixed.limit.bytes;
  const std::int64_t leanest = leanest_in(needs_4_bits ? Quantization::kInt4 : Quantization::kInt8);
  const bool is_capped = options.max_memory == fixed.limit.bytes;
  std::vector<Remedy> remedies;
  if (leanest <= fixed.limit.bytes && !fixed.device_limit) {
    const std::string with = fmt::format("it needs as little as {} with", format_bytes(leanest));
    if (needs_4_bits && options.quantization != Quantization::kInt4) {
      remedies = {{with, "quantization", "int4"}};
    } else if (options.device == "reference") {
      remedies = {{with, "device", "cpu in int8"}};
    } else if (options.quantization == Quantization::kNone) {
      remedies = {{with, "quantization", "int8"}};
    } else {
      for (const char* option : {"max_num_seqs", "max_queued_requests", "max_num_batched_tokens"}) {
        remedies.push_back({with + " a lower", option});
      }
    }
  } else if (!is_capped) {
    remedies = {{"choose a smaller one with", "model"}};
  }
  if (is_capped) remedies.push_back({"raise", "max_memory"});
  fail({.kind = ErrorKind::kOutOfMemory,
        .subject = model.repository->name(),
        .cause = fmt::format("the model needs {} of memory, which is {} more than {}",
                             format_bytes(least), format_bytes(least - fixed.limit.bytes),
                             is_capped ? "the limit" : "is free"),
        .remedies = std::move(remedies)});
}

MemoryPart wanted_kv_cache(const Model& model, const EngineOptions& options,
                           const MemoryPlan& fixed) {
  const std::int64_t page_bytes = fixed.kv_page_bytes;
  // The prefix cache fills all that it is given, so by default it does not get all of the host's
  // RAM.
  constexpr int kUsualContexts = 4;
  const int contexts = options.max_memory || fixed.device_limit
                           ? options.max_num_seqs
                           : std::min(options.max_num_seqs, kUsualContexts);
  return {"KV cache",
          page_bytes * std::min(std::int64_t{contexts} * ceil_div(model.context_length, kPageSize),
                                fixed.most_kv_pages),
          fmt::format("{} contexts x {} tokens x {}", contexts, model.context_length,
                      format_bytes(page_bytes / kPageSize)),
          {"kv_cache_memory_bytes", "max_model_len", "max_memory"}};
}

int wanted_snapshots(const EngineOptions& options) { return options.enable_prefix_caching ? 8 : 0; }

/// The fixed parts hold one slot, and `more_bytes` were shared out for others. Short of memory, a
/// third of the slots are for the prefix cache, and the rest cap the running requests.
void plan_more_slots(MemoryPlan& plan, const EngineOptions& options, std::int64_t more_bytes) {
  const int more = static_cast<int>(more_bytes / plan.slot_bytes);
  const int slots = 1 + more;
  const int cached =
      std::min(wanted_snapshots(options), std::max((slots + 1) / 3, slots - options.max_num_seqs));
  plan.running_requests = slots - cached;
  MemoryPart& part = plan.slots;
  part.arithmetic =
      fmt::format("({} running requests + {} {}) x {}", plan.running_requests, cached,
                  plan.windows ? "cached" : "snapshots", format_bytes(plan.slot_bytes));
  if (plan.windows) {
    plan.windows->pages += more * WindowPool::pages_for_a_request(plan.windows->window, kPageSize);
    part.arithmetic += fmt::format(" + {} for a step", format_bytes(part.bytes - plan.slot_bytes));
  } else {
    plan.snapshots = cached;
  }
  if (plan.running_requests < options.max_num_seqs) part.arithmetic += ", cut to fit the limit";
  part.bytes += more * plan.slot_bytes;
}

void plan_workload(MemoryPlan& plan, const Model& model, const Workload& workload) {
  const LargestMedia largest = largest_media(model, workload, plan.costs);
  plan.encoder_workspace.bytes = largest.workspace_bytes;
  plan.encoder_workspace.arithmetic =
      fmt::format("{} patches in the largest picture x {}", largest.slice_patches,
                  format_bytes(largest.workspace_bytes / std::max(largest.slice_patches, {1})));

  // Two prompts, so that one can be decoded while the other is encoded. A pruner that needs the
  // whole clip holds its embeddings both before and after pruning.
  const std::int64_t embedding_bytes = plan.costs.embeddings(largest.prompt_tokens);
  const std::int64_t prompt_bytes = largest.picture_bytes + 2 * embedding_bytes;
  plan.media.bytes = 2 * prompt_bytes + largest.decoding_bytes;
  plan.media.arithmetic = fmt::format(
      "2 prompts x {} of pictures and embeddings, for {} tokens + {} to decode {}x{}",
      format_bytes(prompt_bytes), largest.prompt_tokens, format_bytes(largest.decoding_bytes),
      largest.source.width, largest.source.height);
  const std::int64_t cache_bytes = plan.costs.patch_cache(largest.video);
  if (workload.media.video_reuse || plan.device_limit) {
    const std::int64_t patches = largest.video.slice_patches;
    plan.patch_cache.bytes = cache_bytes;
    plan.patch_cache.arithmetic = fmt::format("{} patches in the largest frame x {}", patches,
                                              format_bytes(cache_bytes / std::max(patches, {1})));
  } else if (workload.videos.count > 0) {
    plan.media.bytes += cache_bytes;
    plan.media.arithmetic += fmt::format(" + {} to reuse", format_bytes(cache_bytes));
  }
  if (plan.device_limit) {
    // This is the only part on the device that requests take from, so it holds their embeddings
    // too.
    plan.patch_cache.bytes += 2 * embedding_bytes;
    plan.patch_cache.arithmetic +=
        fmt::format(" + 2 prompts x {} of embeddings", format_bytes(embedding_bytes));
    // A GPU needs large batches to be busy. A CPU is fastest while one slice stays in its caches.
    plan.encoder_batch_patches = static_cast<int>(largest.slice_patches);
  }
  if (largest.prompt_tokens == 0) {
    plan.media.arithmetic = plan.encoder_workspace.arithmetic = "no media is allowed";
    plan.encoder_cache.bytes = 0;
  }

  const int bodies = 2 * MemoryPlan::kParsingFactor;
  plan.requests.bytes = bodies * workload.largest_body;
  plan.requests.arithmetic =
      fmt::format("{} x the largest body of {}: half to hold uploads and downloads, half to parse",
                  bodies, format_bytes(workload.largest_body));
}

/// Watches have a part of their own. They never end, so a request could wait for their memory for
/// ever.
void plan_watches(MemoryPlan& plan, const Model& model, bool are_allowed) {
  constexpr Size kCamera{1920, 1080};
  const int cameras = are_allowed ? 8 : 0;
  const WatchNeeds each = watch_needs(plan, kCamera, watched_slice(*model.family, kCamera));
  plan.watches = {"watches",
                  cameras * each.on_host,
                  fmt::format("{} cameras of {}x{} x {}", cameras, kCamera.width, kCamera.height,
                              format_bytes(each.on_host)),
                  {"watch_memory"}};
  plan.watch_caches = {"watch caches",
                       cameras * each.on_device,
                       fmt::format("{} cameras x {}", cameras, format_bytes(each.on_device)),
                       {"gpu_memory_utilization"}};
}

}  // namespace

std::vector<const MemoryPart*> MemoryPlan::parts() const {
  std::vector all{&program, &weights,      &decoder_workspace, &encoder_workspace, &kv_cache,
                  &slots,   &media,        &patch_cache,       &encoder_cache,     &requests,
                  &watches, &watch_caches, &device_scratch};
  if (!device_limit) std::erase(all, &watch_caches);
  if (device_scratch.bytes == 0) std::erase(all, &device_scratch);
  if (slots.bytes == 0) std::erase(all, &slots);
  return all;
}

Place MemoryPlan::place_of(const MemoryPart& part) const {
  const std::array platforms{&weights,       &decoder_workspace, &encoder_workspace, &kv_cache,
                             &slots,         &patch_cache,       &encoder_cache,     &watch_caches,
                             &device_scratch};
  return device_limit && std::ranges::count(platforms, &part) > 0 ? Place::kDevice : Place::kHost;
}

std::int64_t MemoryPlan::total(Place place) const {
  std::int64_t sum = 0;
  for (const MemoryPart* part : parts()) sum += place_of(*part) == place ? part->bytes : 0;
  return sum;
}

MemoryPlan plan_memory(const Model& model, const EngineOptions& options,
                       const std::optional<Workload>& workload) {
  options::check(options);
  MemoryPlan plan = plan_fixed_parts(model, options, workload ? workload->queue_length : 0);
  if (plan.device_limit) require_room_on_device(model, plan);
  if (least_bytes(plan) > plan.limit.bytes) refuse_model(model, options, plan);
  const std::int64_t spare = plan.limit.bytes - plan.total();
  const std::int64_t device_spare =
      plan.device_limit ? plan.device_limit->bytes - plan.total(Place::kDevice) : 0;

  plan.kv_cache = wanted_kv_cache(model, options, plan);
  plan.encoder_workspace = {.name = "encoder workspace",
                            .options = {"max_pixels", "limit_mm_per_prompt"}};
  plan.media = {"media",
                spare,
                "all that is left",
                {"media_memory", "limit_mm_per_prompt", "num_frames", "max_model_len"}};
  plan.patch_cache = {"patch cache",
                      device_spare,
                      plan.device_limit ? "all that is left"
                                        : "off; a request that asks for reuse takes it from media",
                      {"video_reuse", "max_pixels"}};
  constexpr int kCachedTokens = 65536;
  const std::int64_t token_bytes = plan.costs.embeddings(1);
  plan.encoder_cache = {"encoder cache",
                        kCachedTokens * token_bytes,
                        fmt::format("{} tokens x {}", kCachedTokens, format_bytes(token_bytes)),
                        {"mm_processor_cache_gb"}};
  plan.requests = {.name = "requests", .options = {"max_request_size"}};
  if (workload) plan_workload(plan, model, *workload);
  plan_watches(plan, model, options.watch_bytes != 0 && (!workload || workload->videos.count > 0));

  std::vector<Claim> on_host;
  std::vector<Claim> on_device;
  for (const Claim& claim : {Claim{&plan.kv_cache, 3, options.kv_cache_bytes},
                             {&plan.media, 3, options.media_bytes},
                             {&plan.encoder_workspace, 2},
                             {&plan.patch_cache, 2},
                             {&plan.encoder_cache, 1, options.encoder_cache_bytes},
                             {&plan.requests, 1},
                             {&plan.watches, workload ? 1 : 3, options.watch_bytes},
                             {&plan.watch_caches, 1}}) {
    (plan.place_of(*claim.part) == Place::kHost ? on_host : on_device).push_back(claim);
  }
  const std::int64_t slot_bytes = plan.slot_bytes;
  MemoryPart more_slots{
      .name = {},
      .bytes = slot_bytes * options.max_num_seqs + slot_bytes * (wanted_snapshots(options) - 1)};
  if (slot_bytes > 0) (plan.device_limit ? on_device : on_host).push_back({&more_slots, 3});
  const std::int64_t wanted_workspace = std::max(plan.encoder_workspace.bytes, {1});
  share_out(spare, std::move(on_host));
  share_out(device_spare, std::move(on_device));
  // A batch of slices leases no workspace, so it must shrink if the workspace was cut.
  plan.encoder_batch_patches = static_cast<int>(plan.encoder_batch_patches *
                                                plan.encoder_workspace.bytes / wanted_workspace);
  plan.running_requests = options.max_num_seqs;
  if (slot_bytes > 0) plan_more_slots(plan, options, more_slots.bytes);

  plan.kv_pages =
      static_cast<int>(std::min(plan.kv_cache.bytes / plan.kv_page_bytes, plan.most_kv_pages));
  if (plan.kv_pages == 0) {
    fail({.kind = ErrorKind::kOutOfMemory,
          .cause = fmt::format("the KV cache's {} do not hold one page of {}",
                               format_bytes(plan.kv_cache.bytes), format_bytes(plan.kv_page_bytes)),
          .remedies = {{"raise", "kv_cache_memory_bytes"},
                       {"raise", plan.device_limit ? "gpu_memory_utilization" : "max_memory"}}});
  }
  plan.context_tokens = std::min(model.context_length, plan.kv_tokens());
  plan.kv_cache.bytes = plan.kv_pages * plan.kv_page_bytes;
  plan.kv_cache.arithmetic += fmt::format("; holds {} tokens", plan.kv_tokens());
  return plan;
}

}  // namespace stillframe
