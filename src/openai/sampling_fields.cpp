#include "openai/sampling_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace stillframe::openai {
namespace {

template <class T>
void read(const Config& fields, std::string_view key, T& option) {
  option = fields.get<T>(key, option);
}

/// Those that a generation config may hold too.
void read_distribution(const Config& fields, SamplingOptions& options) {
  read(fields, "temperature", options.temperature);
  read(fields, "top_p", options.top_p);
  read(fields, "top_k", options.top_k);
  read(fields, "min_p", options.min_p);
  read(fields, "repetition_penalty", options.repetition_penalty);
  read(fields, "presence_penalty", options.presence_penalty);
  read(fields, "frequency_penalty", options.frequency_penalty);
  if (options.top_k == -1) options.top_k = 0;
}

std::map<int, float> read_logit_bias(const Config& biases) {
  std::map<int, float> by_token;
  for (const std::string& key : biases.keys()) {
    int token = 0;
    const auto [end, error] = std::from_chars(key.data(), key.data() + key.size(), token);
    if (error != std::errc() || end != key.data() + key.size()) {
      biases.reject(key, "is not a token id");
    }
    by_token[token] = std::clamp(biases.get<float>(key), -100.0F, 100.0F);
  }
  return by_token;
}

/// Each is looked for after every token, on the thread that all requests share.
void check_stops(const Config& fields, const SamplingOptions& options) {
  constexpr std::size_t kMostStops = 64;
  constexpr std::size_t kLongestStop = 256;
  const auto is_long = [](const std::string& stop) { return stop.size() > kLongestStop; };
  if (options.stop.size() > kMostStops || std::ranges::any_of(options.stop, is_long)) {
    fields.reject("stop", fmt::format("may hold {} strings of {} bytes", kMostStops, kLongestStop));
  }
  if (options.stop_token_ids.size() > kMostStops) {
    fields.reject("stop_token_ids", fmt::format("may hold {} tokens", kMostStops));
  }
}

}  // namespace

bool is_sampling_default(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"do_sample", "frequency_penalty", "max_new_tokens", "min_p", "presence_penalty",
       "repetition_penalty", "temperature", "top_k", "top_p"});
  return std::ranges::count(kKeys, key) > 0;
}

SamplingOptions default_sampling(const Config& generation_config, const Config& overrides) {
  SamplingOptions options{.temperature = 1};
  for (const Config* config : {&generation_config, &overrides}) {
    read_distribution(*config, options);
    if (!config->get("do_sample", true)) options.temperature = 0;
    if (config->contains("max_new_tokens")) options.max_tokens = config->count("max_new_tokens");
  }
  return options;
}

SamplingOptions read_sampling_fields(const Config& fields, SamplingOptions options) {
  for (const char* key : {"max_tokens", "max_completion_tokens"}) {
    if (!fields.contains(key)) continue;
    options.max_tokens = fields.get<int>(key);
    if (options.max_tokens == -1) {
      options.max_tokens.reset();  // No limit, as clients of llama.cpp and LM Studio spell it.
    } else if (options.max_tokens < 1) {
      fields.reject(key, fmt::format("must be at least 1, not {}", *options.max_tokens));
    }
  }
  if (const auto seed = fields.find<std::int64_t>("seed"); seed && *seed != -1)
    options.seed = *seed;
  read_distribution(fields, options);
  read(fields, "stop", options.stop);
  read(fields, "stop_token_ids", options.stop_token_ids);
  read(fields, "ignore_eos", options.ignore_eos);
  read(fields, "min_tokens", options.min_tokens);
  read(fields, "include_stop_str_in_output", options.include_stop_str_in_output);
  read(fields, "skip_special_tokens", options.skip_special_tokens);
  constexpr std::size_t kMostBiases = 1024;
  if (fields.section("logit_bias").keys().size() > kMostBiases) {
    fields.reject("logit_bias", fmt::format("may hold {} tokens", kMostBiases));
  }
  options.logit_bias = read_logit_bias(fields.section("logit_bias"));
  check_stops(fields, options);
  return options;
}

}  // namespace stillframe::openai
