#include "checkpoint/unsupported.h"

#include <cctype>

#include "base/error.h"
#include "checkpoint/config.h"

namespace stillframe {
namespace {

[[noreturn]] void refuse_quantized(const Repository& repository, std::string_view evidence) {
  fail({.subject = repository.name(),
        .cause =
            fmt::format("a checkpoint that is already quantized ({}) is not supported", evidence),
        .remedies = {
            {"use the unquantized release, which", "quantization", "int8 shrinks as it loads"}}});
}

/// Each quantizer records its settings in one of these places.
void refuse_quantization_keys(const Repository& repository, const Config& config) {
  if (config.contains("quantization_config")) {
    auto method = config.section("quantization_config").get<std::string>("quant_method", "");
    for (char& letter : method) letter = static_cast<char>(std::toupper(letter & 0xFF));
    refuse_quantized(repository, method.empty() ? "config.json has quantization_config" : method);
  }
  if (config.section("text_config").contains("quantization_config")) {
    refuse_quantized(repository, "config.json has text_config.quantization_config");
  }
  // Written by compressed-tensors and by MLX, respectively.
  for (const char* key : {"compression_config", "quantization"}) {
    if (config.contains(key)) refuse_quantized(repository, fmt::format("config.json has {}", key));
  }
}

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
    fail(
        "{}: has an adapter (adapter_config.json), which is not supported; merge it into the "
        "weights with PEFT's merge_and_unload(), and save the result to a new folder",
        repository.name());
  }
  if (repository.is_known_to_contain("hf_quant_config.json")) {
    refuse_quantized(repository, "it has ModelOpt's hf_quant_config.json");
  }
  const Config config = Config::load(repository.get("config.json"));
  refuse_quantization_keys(repository, config);
  refuse_redirections(repository, config);
}

}  // namespace stillframe
