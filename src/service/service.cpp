#include "service/service.h"

#include "options/checks.h"
#include "options/request_fields.h"

namespace stillframe::service {
namespace {

openai::Defaults read_defaults(const Model& model, const ServiceOptions& options) {
  const SamplingOptions sampling =
      options::default_sampling(options.uses_generation_config ? model.generation_config : Config(),
                                options.generation_overrides);
  options::check(sampling, model.tokenizer.size());
  return {sampling, options.workload.media, options.max_logprobs, options.trusts_media_kwargs};
}

}  // namespace

Service::Service(std::shared_ptr<const Model> model, const EngineOptions& engine, MemoryPlan memory,
                 ServiceOptions options)
    : options_(std::move(options)),
      addresses_(options_.access.domains),
      defaults_(read_defaults(*model, options_)),
      runner_(std::move(model), engine, std::move(memory)),
      uploads_(runner_.memory().requests.bytes / 2),
      scratch_(runner_.memory().requests.bytes / 2),
      metrics_(options_.model_names.front(), runner_.memory().kv_pages,
               engine.enable_prefix_caching) {}

std::optional<std::uint64_t> Service::seed_for(std::string_view key) const {
  if (!options_.seed) return std::nullopt;
  return Digest::Hash()(Hasher().add(*options_.seed).add_text(key).finish());
}

}  // namespace stillframe::service
