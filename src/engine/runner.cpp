#include "engine/runner.h"

#include <algorithm>

#include "base/numbers.h"
#include "checkpoint/random_weights.h"
#include "engine/costs.h"
#include "engine/device.h"

namespace stillframe {
namespace {

using Stage = Progress::Stage;

void tell(const ProgressCallback& listener, const Progress& progress) {
  if (listener) listener(progress);
}

Network load_network(const Model& model, LoadFormat format, Platform& platform,
                     std::int64_t total_bytes) {
  const std::string& name = model.repository->name();
  const std::unique_ptr<Weights> weights = format == LoadFormat::kDummy
                                               ? std::make_unique<RandomWeights>()
                                               : open_safetensors(*model.repository);
  const nn::Loader loader(platform, *weights, [&](std::int64_t bytes) {
    tell(model.on_progress, {Stage::kLoad, name, bytes, total_bytes});
  });
  Network network = model.family->load(loader);
  // A tensor left over means that the model is not quite the one that we would be running.
  if (const std::vector<std::string> unused = loader.unused(); !unused.empty()) {
    fail("{}: config.json has no place for the tensor {}{}", name, unused.front(),
         unused.size() > 1 ? fmt::format(" and {} more", unused.size() - 1) : "");
  }
  return network;
}

}  // namespace

Runner::Runner(std::shared_ptr<const Model> model, const EngineOptions& options)
    : model_(std::move(model)),
      threads_(thread_count(options)),
      platform_(open_device(options)),
      memory_(plan_memory(*model_, *platform_, options)),
      network_(load_network(*model_, options.load_format, *platform_, memory_.weight_bytes)),
      encoder_(*network_.tower, *platform_),
      loop_(*network_.decoder, *platform_, memory_.kv_pages, options.max_num_batched_tokens) {}

Completion Runner::run(PromptPlan plan, std::optional<int> max_tokens, const ChooseToken& choose,
                       const ProgressCallback& on_progress) {
  if (plan.model != model_) fail("the prompt was prepared by another processor than the engine's");
  if (max_tokens.value_or(1) < 1) fail("max_tokens: must be at least 1, not {}", *max_tokens);
  Completion result;
  Rows rows = make_rows(plan, on_progress, result);

  const auto on_prefill = [&](int done) {
    tell(on_progress, {Stage::kPrefill, "", done, plan.rows});
  };
  on_prefill(0);
  const int room = std::min(model_->context_length, loop_.capacity()) - plan.rows;
  generate({std::move(rows), std::min(max_tokens.value_or(room), room), choose, on_prefill},
           result);

  Timings& timings = result.timings;
  timings.first_token = timings.media + timings.encoder + timings.prune + timings.prefill;
  return result;
}

void Runner::admit(const PromptPlan& plan) const {
  plan.require_room(loop_.capacity());
  const std::int64_t needed = media_bytes(plan, network_.decoder->row_width()) +
                              ceil_div(plan.rows, kPageSize) * memory_.kv_page_bytes;
  if (needed > memory_.spare_bytes) {
    const std::string remedies = plan.media_remedies();
    fail("the prompt needs {} of memory beside the model, which is {} more than is free; {}",
         format_bytes(needed), format_bytes(needed - memory_.spare_bytes),
         remedies.empty() ? "give fewer files" : remedies);
  }
}

std::vector<Slices> Runner::decode(PromptPlan& plan, const ProgressCallback& on_progress) const {
  std::vector<Slices> slices;
  slices.reserve(plan.items.size());
  for (MediaItem& item : plan.items) {
    slices.push_back(item.decode_slices(threads_, [&](int done) {
      tell(on_progress, {Stage::kDecode, item.name(), done, item.layout().slices});
    }));
  }
  plan.assemble();
  return slices;
}

std::vector<float> Runner::encode(const MediaItem& item, Slices slices,
                                  const ProgressCallback& on_progress) {
  const MediaLayout& layout = item.layout();
  const std::size_t floats = std::size_t{1} * layout.grid().size() * network_.decoder->row_width();
  std::vector<float> embeddings;
  embeddings.reserve(floats);
  for (int i = 0; i < layout.slices; ++i) {
    tell(on_progress, {Stage::kEncode, item.name(), i, layout.slices});
    const std::vector<float> rows = encoder_.encode(std::exchange(slices[i], {}), layout.slice);
    embeddings.insert(embeddings.end(), rows.begin(), rows.end());
  }
  expect(embeddings.size() == floats, "as many rows as the layout promised");
  return embeddings;
}

Rows Runner::make_rows(PromptPlan& plan, const ProgressCallback& on_progress, Completion& result) {
  Timings& timings = result.timings;
  Stopwatch stopwatch;
  admit(plan);
  // Everything is decoded first: that is quick, and a bad file then costs no encoding.
  std::vector<Slices> slices = decode(plan, on_progress);
  admit(plan);
  result.warnings = plan.warnings();
  timings.media = plan.time_taken + stopwatch.lap();

  std::vector<std::vector<int>> kept;
  std::vector<std::vector<float>> embeddings;
  for (std::size_t i = 0; i < plan.items.size(); ++i) {
    const MediaItem& item = plan.items[i];
    MediaReport& report = result.media.emplace_back(item.report());
    std::vector<float> all = encode(item, std::move(slices[i]), on_progress);
    report.patches_encoded = report.patches;
    timings.encoder += stopwatch.lap();

    KeptTokens left = item.pruning().apply(std::move(all), network_.decoder->row_width());
    report.tokens_kept = static_cast<int>(left.indices.size());
    kept.push_back(std::move(left.indices));
    embeddings.push_back(std::move(left.embeddings));
    timings.prune += stopwatch.lap();
  }

  Placement placement = place_rows(plan.segments, kept, model_->family->position_scheme());
  result.prompt_tokens = plan.rows = static_cast<int>(placement.rows.size());
  plan.require_room(loop_.capacity());  // A pruner may not have been able to count.
  timings.prefill = stopwatch.lap();
  return {std::move(placement), std::move(embeddings)};
}

void Runner::generate(Generation generation, Completion& result) {
  Stopwatch stopwatch;
  int tokens = 0;
  generation.choose = [&, choose = std::move(generation.choose)](std::span<const float> logits) {
    const std::optional<TokenId> token = choose(logits);
    (tokens++ == 0 ? result.timings.prefill : result.timings.generation) += stopwatch.lap();
    return token;
  };
  std::future<void> done = loop_.add(std::move(generation));
  while (!loop_.idle()) loop_.step();
  done.get();
  result.kv_bytes = ceil_div(result.prompt_tokens + tokens - 1, kPageSize) * memory_.kv_page_bytes;
}

}  // namespace stillframe
