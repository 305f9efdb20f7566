#include "checkpoint/quantized/scheme.h"

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "checkpoint/config.h"

namespace stillframe {
namespace {

using Method = QuantizationScheme::Method;

[[noreturn]] void refuse(const Repository& repository, std::string_view scheme) {
  fail({.subject = repository.name(),
        .cause = fmt::format("its quantization ({}) is not supported", scheme),
        .remedies = {{"use an AWQ, GPTQ, FP8, compressed-tensors or GGUF release"},
                     {"use the unquantized one, which", "quantization", "shrinks as it loads"}}});
}

std::string read_word(const Config& config, std::string_view key, std::string fallback) {
  std::string word = config.get(key, std::move(fallback));
  for (char& letter : word) letter = static_cast<char>(std::tolower(letter & 0xFF));
  return word;
}

/// Takes in one setting of bits and groups. A checkpoint may have several, for different layers.
void add_integers(QuantizationScheme& scheme, const Config& config, std::string_view bits_key,
                  int usual_bits) {
  const int bits = config.get(bits_key, usual_bits);
  if (bits != 4 && bits != 8) {
    config.reject(bits_key, fmt::format("is {}, and only 4 and 8 bits are supported", bits));
  }
  scheme.is_4_bit = scheme.is_4_bit && bits == 4;
  if (const int size = config.get("group_size", -1); size > 0) {
    scheme.group_size = std::min(scheme.group_size, size);
  }
}

void read_block(QuantizationScheme& scheme, const Config& config, std::string_view key) {
  const auto block = config.find<std::vector<int>>(key);
  if (!block) return;
  if (block->size() != 2 || std::ranges::min(*block) < 1) config.reject(key, "must be two sizes");
  std::ranges::copy(*block, scheme.block.begin());
}

QuantizationScheme read_awq(const Repository& repository, const Config& config) {
  const std::string version = read_word(config, "version", read_word(config, "format", "gemm"));
  if (version != "gemm") refuse(repository, "AWQ in the layout " + version);
  if (config.get("bits", 4) != 4) config.reject("bits", "must be 4 in AWQ");
  QuantizationScheme scheme{Method::kAwq, true};
  add_integers(scheme, config, "bits", 4);
  return scheme;
}

QuantizationScheme read_gptq(const Repository& repository, const Config& config) {
  const std::string format =
      read_word(config, "checkpoint_format", read_word(config, "format", "gptq"));
  if (format != "gptq" && format != "gptq_v2") refuse(repository, "GPTQ in the layout " + format);
  if (config.get<std::string>("pack_dtype", "int32") != "int32")
    config.reject("pack_dtype", "must be int32");
  if (config.contains("adapter")) config.reject("adapter", "is not supported");
  QuantizationScheme scheme{format == "gptq" ? Method::kGptq : Method::kGptqV2, true};
  add_integers(scheme, config, "bits", 4);
  const Config overrides = config.section("dynamic");
  for (const std::string& layers : overrides.keys()) {
    if (overrides.has_section(layers)) add_integers(scheme, overrides.section(layers), "bits", 4);
  }
  return scheme;
}

QuantizationScheme read_fp8(const Repository& repository, const Config& config) {
  if (const std::string format = read_word(config, "fmt", "e4m3"); format != "e4m3") {
    refuse(repository, "FP8 as " + format);
  }
  QuantizationScheme scheme{Method::kFp8};
  read_block(scheme, config, "weight_block_size");
  return scheme;
}

QuantizationScheme read_compressed_tensors(const Repository& repository, const Config& config) {
  // A transform rotates the activations as the model runs, so the weights alone would be wrong.
  if (!config.section("transform_config").keys().empty()) {
    refuse(repository, "compressed-tensors with transforms");
  }
  if (const std::string sparsity = read_word(config.section("sparsity_config"), "format", "dense");
      sparsity != "dense") {
    refuse(repository, "compressed-tensors, " + sparsity);
  }
  QuantizationScheme scheme{Method::kCompressedTensors, true};
  const Config groups = config.section("config_groups");
  for (const std::string& name : groups.keys()) {
    const Config group = groups.section(name);
    const std::string format = read_word(group, "format", read_word(config, "format", "dense"));
    if (format != "pack-quantized" && format != "int-quantized" && format != "float-quantized" &&
        format != "naive-quantized") {
      refuse(repository, "compressed-tensors, " + format);
    }
    const Config weights = group.section("weights");
    add_integers(scheme, weights, "num_bits", 8);
    read_block(scheme, weights, "block_structure");
    if (format == "pack-quantized") continue;
    if (!weights.get("symmetric", true)) weights.reject("symmetric", "must be true in " + format);
    scheme.is_4_bit = false;
  }
  return scheme;
}

}  // namespace

QuantizationScheme QuantizationScheme::read(const Repository& repository) {
  if (repository.is_known_to_contain("hf_quant_config.json")) {
    refuse(repository, "ModelOpt, by hf_quant_config.json");
  }
  const Config model = Config::load(repository.get("config.json"));
  if (model.contains("quantization")) refuse(repository, "MLX");
  for (const auto& [owner, key] : {std::pair{model, "quantization_config"},
                                   {model.section("text_config"), "quantization_config"},
                                   {model, "compression_config"}}) {
    if (!owner.contains(key)) continue;
    const Config config = owner.section(key);
    const std::string method = read_word(config, "quant_method", fmt::format("an unnamed {}", key));
    if (method == "awq") return read_awq(repository, config);
    if (method == "gptq") return read_gptq(repository, config);
    if (method == "fp8") return read_fp8(repository, config);
    if (method == "compressed-tensors") return read_compressed_tensors(repository, config);
    refuse(repository, method);
  }
  return {};
}

}  // namespace stillframe
