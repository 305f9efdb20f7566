#include "openai/field_support.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "options/table.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

// clang-format off
// No answer depends on these fields, so they are ignored without a warning.
constexpr auto kHarmless = std::to_array<std::string_view>({
    "guided_decoding_backend", "length_penalty", "metadata",
    "prediction", "prompt_cache_key", "safety_identifier", "service_tier",
    "spaces_between_special_tokens", "store", "user"});

// Fields of OpenAI's or vLLM's that would change the answer.
constexpr auto kUnsupported = std::to_array<std::string_view>({
    "allowed_token_ids", "audio", "bad_words", "best_of", "chat_template", "documents",
    "function_call", "functions", "guided_whitespace_pattern",
    "kv_transfer_params", "logits_processors", "logprob_token_ids", "modalities", "prompt_embeds",
    "prompt_logprobs", "reasoning_effort", "repetition_detection",
    "structural_tag", "suffix", "thinking_token_budget",
    "truncate_prompt_tokens", "use_beam_search", "verbosity", "vllm_xargs",
    "web_search_options"});

// Fields of other servers and libraries, and options that belong deeper in the body. Their sender
// expects them to shape the answer, so ignoring them would mislead.
constexpr auto kForeign = std::to_array<std::string_view>({
    "ebnf", "enable_thinking", "extra_body", "format", "fps", "grammar", "guided_decoding",
    "image", "image_data", "images", "input", "instructions", "json_schema", "lora_path",
    "lora_request", "max_new_tokens", "max_output_tokens", "max_pixels", "min_pixels",
    "multi_modal_data", "n_predict", "num_frames", "options", "regex", "sampling_params",
    "stop_sequences", "system", "video", "video_data", "videos"});

// These belong to /v1/responses alone, where the second group needs stored state.
constexpr auto kOfResponses = std::to_array<std::string_view>({
    "include", "input", "instructions", "max_output_tokens", "reasoning", "text", "truncation"});
constexpr auto kStateful = std::to_array<std::string_view>({
    "background", "conversation", "previous_response_id", "prompt"});
// clang-format on

bool is_supported(std::string_view key) {
  const bool is_one_key = !key.empty() && key.find('.') == std::string_view::npos;
  return is_one_key &&
         std::ranges::any_of(options::all_options(), [&](const options::Option& option) {
           return std::ranges::count(option.request, key) > 0 &&
                  option.group != options::kWatchGroup;
         });
}

bool is_none(const json* choice) { return choice != nullptr && *choice == "none"; }

/// Clients send many fields with values that mean the same as leaving them out.
bool asks_for_nothing(const Config& body, std::string_view key) {
  const json& value = *body.raw(key);
  if (key == "function_call") return value == "none" || value == "auto";
  if (key == "functions") return is_blank(value) || is_none(body.raw("function_call"));
  if (key == "modalities") return value == json::array({"text"});
  if (key == "best_of") return value == body.get("n", 1);
  if (key == "reasoning_effort") return value == "none";
  if (key == "web_search_options") return false;
  return is_blank(value);
}

}  // namespace

bool is_blank(const json& value) {
  if (value.is_string()) return value.get_ref<const std::string&>().empty();
  return value == false || value.empty();
}

void refuse_other_keys(const Config& fields, const Keys& known) {
  for (const std::string& key : fields.keys()) {
    if (std::ranges::count(known, key) > 0 || is_blank(*fields.raw(key))) continue;
    fields.reject(key, "is not supported");
  }
}

std::vector<std::string> check_field_support(const Config& body, bool is_for_responses) {
  std::vector<std::string> warnings;
  for (const std::string& key : body.keys()) {
    const auto is_in = [&](const auto& names) { return std::ranges::count(names, key) > 0; };
    if (is_for_responses && is_in(kOfResponses)) continue;
    if (is_for_responses && is_in(kStateful)) {
      if (is_blank(*body.raw(key))) continue;
      body.reject(key, "is not supported, since nothing is stored; send the whole conversation");
    } else if (is_in(kUnsupported) || is_in(kForeign)) {
      if (!asks_for_nothing(body, key)) body.reject(key, "is not supported");
    } else if (warnings.size() < options::kMostWarnings && !is_in(kHarmless) &&
               (is_in(kOfResponses) || !is_supported(key))) {
      warnings.push_back(fmt::format("{:.100} is not known, and was ignored", key));
    }
  }
  return warnings;
}

}  // namespace stillframe::openai
