#include "engine/memory_plan.h"

#include <algorithm>

#include "base/numbers.h"
#include "engine/device.h"

namespace stillframe {
namespace {

struct Needs {
  std::int64_t weights;
  std::int64_t activations;
  std::int64_t kv_page;

  std::int64_t least() const { return weights + activations + kv_page; }
};

Needs measure(const Model& model, Platform& platform, int step_tokens) {
  const nn::Loader loader = nn::Loader::measuring(platform);
  const nn::KvLayout kv = model.family->load(loader).decoder->kv_layout();
  const int rows = std::min(step_tokens, model.context_length);
  return {.weights = loader.bytes(),
          .activations = std::int64_t{sizeof(float)} * rows * model.family->costs().decoder.floats,
          .kv_page = kv.layers * platform.kv_bytes(kv.layer_shape(1))};
}

std::string remedy(const Model& model, const EngineOptions& options, std::int64_t free_bytes) {
  const EngineOptions leanest{.threads = 1};
  const std::int64_t least =
      measure(model, *open_device(leanest), leanest.max_num_batched_tokens).least();
  if (least > free_bytes) return "choose a smaller one with --model";
  return fmt::format("it needs {} with {}", format_bytes(least),
                     options.device == "reference" ? "--device cpu --quantization int8"
                     : options.quantization == Quantization::kNone
                         ? "--quantization int8"
                         : "the default --max-num-batched-tokens");
}

}  // namespace

MemoryPlan plan_memory(const Model& model, Platform& platform, const EngineOptions& options) {
  if (options.max_num_batched_tokens < 1) {
    fail("--max-num-batched-tokens: must be at least 1, not {}", options.max_num_batched_tokens);
  }
  const Needs needs = measure(model, platform, options.max_num_batched_tokens);
  const std::int64_t free_bytes = platform.free_bytes();
  if (needs.least() > free_bytes) {
    fail("{}: the model needs {} of memory, which is {} more than is free; {}",
         model.repository->name(), format_bytes(needs.least()),
         format_bytes(needs.least() - free_bytes), remedy(model, options, free_bytes));
  }
  const std::int64_t spare = free_bytes - needs.weights - needs.activations;
  const std::int64_t pages_wanted = ceil_div(model.context_length, kPageSize);
  return {.weight_bytes = needs.weights,
          .spare_bytes = spare,
          .kv_page_bytes = needs.kv_page,
          .kv_pages = static_cast<int>(std::min(pages_wanted, spare / needs.kv_page))};
}

}  // namespace stillframe
