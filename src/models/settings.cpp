#include "models/settings.h"

#include <algorithm>
#include <cmath>

namespace stillframe {

Config load_optional(const Repository& repository, const std::string& file) {
  const auto path = repository.find(file);
  return path ? Config::load(*path) : Config();
}

int read_count(const Config& config, std::string_view key, int limit, std::optional<int> fallback) {
  const int count = config.count(key, fallback);
  if (count > limit) config.reject(key, fmt::format("is {}, and the limit is {}", count, limit));
  return count;
}

double read_positive(const Config& config, std::string_view key, double fallback) {
  const double value = config.get(key, fallback);
  if (!(std::isfinite(value) && value > 0)) config.reject(key, "must be a number above 0");
  return value;
}

nn::Heads read_heads(const Config& text, int width, nn::Heads defaults) {
  const int count = read_count(text, "num_attention_heads", kMaxHeads, defaults.query_heads);
  const nn::Heads heads{
      .query_heads = count,
      .kv_heads = text.count("num_key_value_heads", defaults.kv_heads ? defaults.kv_heads : count),
      .size = read_count(text, "head_dim", kMaxHeadSize,
                         defaults.size ? defaults.size : width / count)};
  if (count % heads.kv_heads != 0) {
    text.reject("num_key_value_heads", "must divide num_attention_heads");
  }
  if (heads.size < 2 || heads.size % 2 != 0) text.reject("head_dim", "must be even");
  return heads;
}

nn::ExpertsShape read_experts(const Config& text, std::string_view top_k_key,
                              nn::ExpertsShape defaults) {
  constexpr int kMaxExperts = 4096;
  nn::ExpertsShape shape = defaults;
  // transformers saves the first under the second name.
  shape.experts =
      read_count(text, text.contains("num_local_experts") ? "num_local_experts" : "num_experts",
                 kMaxExperts, defaults.experts);
  shape.top_k = read_count(text, top_k_key, std::min(shape.experts, kMaxTopLogits), defaults.top_k);
  shape.hidden = read_count(text, "moe_intermediate_size", kMaxWidth, defaults.hidden);
  return shape;
}

std::vector<bool> read_layer_types(const Config& text, int layers, std::string_view special,
                                   int period) {
  constexpr std::string_view kFull = "full_attention";
  const auto types = text.find<std::vector<std::string>>("layer_types");
  const auto is_known = [&](const std::string& type) { return type == special || type == kFull; };
  if (types && (std::ssize(*types) != layers || !std::ranges::all_of(*types, is_known))) {
    text.reject("layer_types", fmt::format("must be {} or {} for each layer", special, kFull));
  }
  std::vector<bool> is_special(layers);
  for (int i = 0; i < layers; ++i)
    is_special[i] = types ? (*types)[i] == special : (i + 1) % period != 0;
  if (std::ranges::count(is_special, false) == 0)
    text.reject("layer_types", fmt::format("must have a layer of {}", kFull));
  return is_special;
}

Activation read_activation(const Config& config, std::string_view key,
                           const std::string& fallback) {
  const auto name = config.get(key, fallback);
  if (name == "silu") return Activation::kSilu;
  if (name == "gelu") return Activation::kGelu;
  if (name == "quick_gelu") return Activation::kQuickGelu;
  if (name == "relu2") return Activation::kReluSquared;
  if (name == "gelu_pytorch_tanh") return Activation::kGeluTanh;
  config.reject(key, fmt::format("is '{}', which is not supported", name));
}

Filter read_filter(const Config& config, Filter fallback) {
  const auto number = config.find<int>("resample");
  if (!number) return fallback;
  if (number == 1) return Filter::kLanczos;
  if (number == 2) return Filter::kBilinear;
  if (number == 3) return Filter::kBicubic;
  config.reject("resample", "must be 1 (Lanczos), 2 (bilinear) or 3 (bicubic)");
}

ProcessorSettings load_processor_settings(const Repository& repository) {
  const Config processor = load_optional(repository, "processor_config.json");
  const Config image = processor.contains("image_processor")
                           ? processor.section("image_processor")
                           : Config::load(repository.get("preprocessor_config.json"));
  const Config video = [&] {
    if (processor.contains("video_processor")) return processor.section("video_processor");
    const auto file = repository.find("video_preprocessor_config.json");
    return file ? Config::load(*file) : image;
  }();
  for (const Config& settings : {image, video}) {
    if (!settings.get("do_resize", true)) settings.reject("do_resize", "must be true");
  }
  return {image, video};
}

}  // namespace stillframe
