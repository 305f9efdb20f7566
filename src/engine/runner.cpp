#include "engine/runner.h"

#include <algorithm>

#include "engine/device.h"

namespace stillframe {
namespace {

using Stage = Progress::Stage;

void tell(const ProgressCallback& listener, const Progress& progress) {
  if (listener) listener(progress);
}

Network load_network(const Model& model, Platform& platform, std::int64_t total_bytes) {
  const std::string& name = model.repository->name();
  const auto weights = open_safetensors(*model.repository);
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
      network_(load_network(*model_, *platform_, memory_.weight_bytes)),
      encoder_(*network_.tower, *platform_),
      loop_(*network_.decoder, *platform_, memory_.kv_pages, options.max_num_batched_tokens) {}

Completion Runner::run(PromptPlan plan, std::optional<int> max_tokens, const ChooseToken& choose,
                       const ProgressCallback& on_progress) {
  if (plan.model != model_) fail("the prompt was prepared by another processor than the engine's");
  if (max_tokens.value_or(1) < 1) fail("max_tokens: must be at least 1, not {}", *max_tokens);
  admit(plan);

  Completion result;
  Timings& timings = result.timings;
  Stopwatch stopwatch;
  // Everything is decoded first: that is quick, and a bad file then costs no encoding.
  Pictures pictures = decode(plan, on_progress);
  timings.media = plan.time_taken + stopwatch.lap();
  result.prompt_tokens = plan.rows;
  result.warnings = plan.warnings();

  Rows rows = encode(plan, std::move(pictures), result.media, on_progress);
  timings.encoder = stopwatch.lap();

  bool is_first = true;
  const auto timed_choice = [&](std::span<const float> logits) {
    const std::optional<TokenId> token = choose(logits);
    (std::exchange(is_first, false) ? timings.prefill : timings.generation) += stopwatch.lap();
    return token;
  };
  const auto on_prefill = [&](int done) {
    tell(on_progress, {Stage::kPrefill, "", done, plan.rows});
  };
  on_prefill(0);
  const int room = std::min(model_->context_length, loop_.capacity()) - plan.rows;
  std::future<void> done = loop_.add({.rows = std::move(rows),
                                      .max_tokens = std::min(max_tokens.value_or(room), room),
                                      .choose = timed_choice,
                                      .on_prefill = on_prefill});
  while (!loop_.idle()) loop_.step();
  done.get();
  timings.first_token = timings.media + timings.encoder + timings.prefill;
  return result;
}

void Runner::admit(const PromptPlan& plan) const {
  plan.require_room(loop_.capacity(), "the free memory's context", "");
}

Runner::Pictures Runner::decode(PromptPlan& plan, const ProgressCallback& on_progress) const {
  Pictures pictures;
  for (MediaItem& item : plan.items) {
    std::vector<Image>& slices = pictures.emplace_back();
    item.decode(threads_, [&](int index, Image slice) {
      slices.resize(index);
      slices.push_back(std::move(slice));
      tell(on_progress, {Stage::kDecode, item.name(), index + 1, std::ssize(item.layout().slices)});
    });
  }
  plan.assemble();
  admit(plan);
  return pictures;
}

Rows Runner::encode(const PromptPlan& plan, Pictures pictures, std::vector<MediaReport>& reports,
                    const ProgressCallback& on_progress) {
  for (const MediaItem& item : plan.items) reports.push_back(item.report());
  Rows rows(*network_.decoder);
  for (const PromptPlan::Segment& segment : plan.segments) {
    if (const auto* tokens = std::get_if<std::vector<TokenId>>(&segment)) {
      for (const TokenId token : *tokens) rows.add_token(token);
      continue;
    }
    const auto [item, index] = std::get<PromptPlan::Slice>(segment);
    const std::vector<SliceShape>& shapes = plan.items[item].layout().slices;
    tell(on_progress, {Stage::kEncode, plan.items[item].name(), index, std::ssize(shapes)});
    rows.add_embeddings(encoder_.encode(std::exchange(pictures[item][index], {}), shapes[index]));
    reports[item].tokens_kept += shapes[index].tokens;
    reports[item].patches_encoded += shapes[index].patches;
  }
  return rows;
}

}  // namespace stillframe
