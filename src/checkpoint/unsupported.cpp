#include "checkpoint/unsupported.h"

#include "base/error.h"
#include "checkpoint/config.h"

namespace stillframe {
namespace {

/// These keys make transformers read the weights, config or tokenizer from a file of another name.
void refuse_redirections(const Repository& repository, const Config& config) {
  if (const auto named = config.find<std::string>("transformers_weights")) {
    const bool is_single = repository.contains("model.safetensors");
    if (named != (is_single ? "model.safetensors" : "model.safetensors.index.json")) {
      config.reject("transformers_weights",
                    fmt::format("names {:?}, but weights are read only under their usual names; "
                                "rename the file and remove this key",
                                *named));
    }
  }
  if (config.contains("configuration_files")) {
    config.reject("configuration_files", "is not supported; save the one to use as config.json");
  }
  if (const auto file = repository.find("tokenizer_config.json")) {
    const Config tokenizer = Config::load(*file);
    if (tokenizer.contains("fast_tokenizer_files")) {
      tokenizer.reject("fast_tokenizer_files",
                       "is not supported; save the one to use as tokenizer.json");
    }
  }
}

}  // namespace

void refuse_unsupported_files(const Repository& repository) {
  // This check comes first, because a repository that holds only an adapter has no config.json.
  if (repository.is_known_to_contain("adapter_config.json")) {
    const auto base = Config::load(repository.get("adapter_config.json"))
                          .get<std::string>("base_model_name_or_path", "its base model");
    fail({.subject = repository.name(),
          .cause = "is an adapter (it has adapter_config.json), and not a whole model",
          .remedies = {{"give it as", "lora", fmt::format("with {:.200} as the model", base)}}});
  }
  refuse_redirections(repository, Config::load(repository.get("config.json")));
}

}  // namespace stillframe
