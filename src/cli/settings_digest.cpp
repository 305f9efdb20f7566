#include "cli/settings_digest.h"

#include "engine/prompt/pruning.h"
#include "options/cache_key.h"
#include "options/request_fields.h"

namespace stillframe::cli {

Digest digest_settings(const Settings& settings) {
  const ModelOptions& model = settings.model;
  Hasher hasher;
  hasher.add_text(model.model).add_text(model.revision).add_text(model.chat_template.value_or(""));
  hasher.add_optional(model.max_model_len)
      .add(settings.engine.quantization)
      .add(settings.engine.load_format);
  for (const MediaKind kind : {MediaKind::kImage, MediaKind::kVideo}) {
    const auto pruning = ItemPruning(settings.media, kind).settings().value_or(PruningOptions());
    options::add_to_key(hasher, settings.media, kind);
    hasher.add(pruning.rate).add_text(pruning.method.value_or(""));
  }
  const SamplingOptions sampling =
      options::default_sampling({}, settings.service.generation_overrides);
  hasher.add(settings.service.uses_generation_config).add_optional(sampling.max_tokens);
  hasher.add(sampling.temperature).add(sampling.top_p).add(sampling.top_k).add(sampling.min_p);
  if (model.parses_reasoning) hasher.add_text("reasoning_parser");
  if (model.lora) hasher.add_text("lora").add_text(*model.lora);
  return hasher.add(sampling.repetition_penalty).finish();
}

}  // namespace stillframe::cli
