#include "openai/requests.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "engine/prompt/media_input.h"
#include "openai/answer_form.h"
#include "openai/field_support.h"
#include "openai/messages.h"
#include "options/checks.h"
#include "options/spelling.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

constexpr int kMostChoices = 256;

TemplateArguments read_template_arguments(const Config& fields) {
  TemplateArguments arguments;
  for (const std::string& key : fields.keys()) {
    const json& value = *fields.raw(key);
    if (value.is_boolean()) {
      arguments[key] = value.get<bool>();
    } else if (value.is_number_integer()) {
      arguments[key] = value.get<std::int64_t>();
    } else if (value.is_string()) {
      arguments[key] = value.get<std::string>();
    } else {
      fields.reject(key, "must be a string, a whole number, true or false");
    }
  }
  return arguments;
}

void read_template_options(const Config& body, Request& request) {
  using enum ChatEnding;
  const bool continues = body.get("continue_final_message", false);
  const bool opens = body.get("add_generation_prompt", !continues);
  if (continues && opens) body.reject("continue_final_message", "rules out add_generation_prompt");
  request.ending = continues ? kContinueFinalMessage : (opens ? kGenerationPrompt : kClosed);
  request.template_arguments = read_template_arguments(body.section("chat_template_kwargs"));
}

/// A part that has only a uuid stands for the last part before it that brought media under that
/// uuid. The two then share one link, so the media is loaded once.
void share_links(std::span<Media* const> parts) {
  std::map<std::string, const Media*> sent;
  for (Media* part : parts) {
    const MediaLink* link = link_of(*part);
    if (!link || !link->uuid) continue;
    if (!link->is_only_uuid()) {
      sent[*link->uuid] = part;
    } else if (const auto found = sent.find(*link->uuid); found != sent.end()) {
      part->data = found->second->data;
    }
  }
}

/// Qwen's tools give `fps` as a list, with one rate for each video.
void assign_rates(std::span<Media* const> parts, std::span<const double> rates) {
  if (rates.empty()) return;
  const auto videos = std::ranges::count(parts, MediaKind::kVideo, &Media::kind);
  if (videos != std::ssize(rates)) {
    fail({.cause = fmt::format("mm_processor_kwargs.fps has {} rates, for {} video(s)",
                               rates.size(), videos),
          .part = "mm_processor_kwargs.fps"});
  }
  auto rate = rates.begin();
  for (Media* part : parts) {
    if (part->kind == MediaKind::kVideo) part->options.fps = part->options.fps.value_or(*rate++);
  }
}

void check_part_options(const Media& part, const MediaOptions& media, const Defaults& defaults) {
  const PartOptions& own = part.options;
  if ((own.fps || own.min_pixels || own.max_pixels) && !defaults.trusts_media_kwargs) {
    refuse_untrusted(part.name + (own.fps          ? ".fps"
                                  : own.min_pixels ? ".min_pixels"
                                                   : ".max_pixels"));
  }
  try {
    options::check(own.over(media));
  } catch (const Error& error) {
    fail_in_part(part.name, Error(about(part.name, error.diagnostic())));
  }
}

/// Reads a text, a list of token ids, or a list of either.
std::vector<RawPrompt> read_raw_prompts(const Config& body) {
  const auto read = [](const Config& holder, const std::string& key) {
    const json* value = holder.raw(key);
    return value && value->is_array() ? RawPrompt{holder.get<std::vector<int>>(key)}
                                      : RawPrompt{holder.get<std::string>(key)};
  };
  const json* value = body.raw("prompt");
  if (!value || !value->is_array() || value->empty() || value->front().is_number()) {
    return {read(body, "prompt")};
  }
  std::vector<RawPrompt> prompts;
  for (const json& item : *value) {
    const std::string key = fmt::format("prompt[{}]", prompts.size());
    prompts.push_back(read(Config(json{{key, item}}, ""), key));
  }
  return prompts;
}

void read_logprobs(const Config& body, int most, ApiRequest& api) {
  Format& format = api.format;
  if (api.endpoint == Endpoint::kResponses) {
    if (body.get("top_logprobs", 0) != 0) body.reject("top_logprobs", "is not supported here");
    if (body.get("logprobs", false)) body.reject("logprobs", "is not supported here");
  }
  const char* const key = format.is_chat ? "top_logprobs" : "logprobs";
  const int count = api.request.sampling.top_logprobs = body.get(key, 0);
  if (count < 0 || count > most) {
    Diagnostic refusal{.cause = fmt::format("{} must be from 0 to {}, not {}", key, most, count),
                       .part = key};
    if (count > most) refusal.remedies = {{"lower it"}, {"raise", "max_logprobs"}};
    fail(std::move(refusal));
  }
  format.logprobs = format.is_chat ? body.get("logprobs", false) : body.contains(key);
  if (count > 0 && !format.logprobs) body.reject(key, "needs logprobs to be true");
}

void read_generation(const Config& body, const Defaults& defaults, ApiRequest& api) {
  constexpr int kCompletionTokens = 16;  // OpenAI's default for /v1/completions.
  Request& request = api.request;
  SamplingOptions sampling = defaults.sampling;
  if (!api.format.is_chat && !body.is_null("max_tokens")) sampling.max_tokens = kCompletionTokens;
  request.sampling = options::read_sampling_fields(body, sampling);
  api.form_field = read_structured_outputs(body, api.endpoint == Endpoint::kResponses,
                                           request.sampling.structured_outputs);
  read_logprobs(body, defaults.max_logprobs, api);

  request.n = body.count("n", 1);
  if (request.n * std::max<std::int64_t>(std::ssize(api.prompts), 1) > kMostChoices) {
    body.reject("n", fmt::format("times the number of prompts may be {} at most", kMostChoices));
  }
  request.priority = body.get("priority", 0);
}

void read_format(const Config& body, Format& format) {
  format.echo = body.get("echo", false);
  if (format.echo && (format.is_chat || format.logprobs)) {
    body.reject("echo", "is supported only in /v1/completions, and without logprobs");
  }
  format.reasoning = body.get("include_reasoning", true);
  format.token_ids = body.get("return_token_ids", false);
  format.tokens_as_ids = body.get("return_tokens_as_token_ids", false);
  format.stream = body.get("stream", false);
  const Config stream_options = body.section("stream_options");
  format.usage_at_end = stream_options.get("include_usage", false);
  format.usage_throughout =
      format.usage_at_end && stream_options.get("continuous_usage_stats", false);
}

void read_responses_fields(const Config& body, ApiRequest& api) {
  if (body.contains("max_output_tokens")) {
    api.request.sampling.max_tokens = body.count("max_output_tokens");
  }
  if (api.request.n != 1) body.reject("n", "must be 1 in /v1/responses");
  // Nothing is ever encrypted, so there is none to leave out.
  for (const std::string& extra : body.get<std::vector<std::string>>("include", {})) {
    if (extra != "reasoning.encrypted_content") body.reject("include", "is not supported");
  }
  if (body.get<std::string>("truncation", "disabled") != "disabled") {
    body.reject("truncation", "must be disabled");
  }
  if (const Config reasoning = body.section("reasoning");
      reasoning.get<std::string>("effort", "none") != "none") {
    reasoning.reject("effort", "is not supported");
  }
  if (const Config text = body.section("text");
      text.get<std::string>("verbosity", "medium") != "medium") {
    text.reject("verbosity", "is not supported");
  }
  api.instructions = body.find<std::string>("instructions");
}

/// Reads the fields that every endpoint has: the cache salt and the media options.
void read_common_fields(const Config& body, const Defaults& defaults, Spelling spelling,
                        ApiRequest& api) {
  const std::vector<std::string> unknown =
      check_field_support(body, api.endpoint == Endpoint::kResponses);
  Request& request = api.request;
  request.cache_salt = body.get<std::string>("cache_salt", "");
  if (request.cache_salt.size() > 1024) body.reject("cache_salt", "may be 1024 bytes at most");
  for (const char* key : {"media_io_kwargs", "mm_processor_kwargs"}) {
    if (!defaults.trusts_media_kwargs && !body.section(key).keys().empty()) refuse_untrusted(key);
  }
  options::ParsedMediaOptions media = options::read_media_fields(body, defaults.media, spelling);
  request.media = std::move(media.options);
  api.frame_timing = std::move(media.timing);
  api.fps_of_each_video = std::move(media.fps_of_each_video);
  api.format.overlay = request.media.draws_overlay;
  api.warnings = std::move(media.warnings);
  api.warnings.insert(api.warnings.end(), unknown.begin(), unknown.end());
}

void finish_media_parts(const Defaults& defaults, ApiRequest& api) {
  const std::vector<Media*> parts = media_parts(api.request);
  share_links(parts);
  assign_rates(parts, api.fps_of_each_video);
  for (const Media* part : parts) check_part_options(*part, api.request.media, defaults);
}

}  // namespace

void refuse_untrusted(const std::string& field) {
  fail({.kind = ErrorKind::kForbidden,
        .cause = field + " is not accepted from requests",
        .remedies = {{"turn on", "trust_request_mm_kwargs"}},
        .part = field});
}

std::optional<Endpoint> endpoint_at(std::string_view path) {
  if (path == "/v1/chat/completions") return Endpoint::kChat;
  if (path == "/v1/responses") return Endpoint::kResponses;
  if (path == "/v1/completions") return Endpoint::kCompletions;
  if (path == "/v1/watch") return Endpoint::kWatch;
  if (path == "/tokenize") return Endpoint::kTokenize;
  if (path == "/detokenize") return Endpoint::kDetokenize;
  return std::nullopt;
}

ApiRequest parse_request(Endpoint endpoint, const Config& body, const Defaults& defaults) {
  ApiRequest api{.endpoint = endpoint};
  read_common_fields(body, defaults, options::spell_as_field, api);
  api.model = body.find<std::string>("model");
  api.id = body.find<std::string>("request_id");
  api.adds_special_tokens = body.get("add_special_tokens", true);
  api.format.token_strings = body.get("return_token_strs", false);

  const bool has_messages =
      endpoint == Endpoint::kChat || (endpoint == Endpoint::kTokenize && !body.contains("prompt"));
  if (const char* other = has_messages ? "prompt" : "messages";
      body.contains(other) && !is_blank(*body.raw(other))) {
    body.reject(other, has_messages ? "is not read here; put it in messages"
                                    : "is not read here; use /v1/chat/completions");
  }
  api.format.is_chat = has_messages || endpoint == Endpoint::kResponses;
  read_tools(body, api.request);
  if (!api.format.is_chat && !api.request.tools.empty()) {
    body.reject("tools", "is not read here; use /v1/chat/completions");
  }
  if (api.format.is_chat) {
    read_template_options(body, api.request);
    api.request.messages = has_messages ? read_messages(body) : read_input(body);
    finish_media_parts(defaults, api);
  } else if (endpoint == Endpoint::kCompletions) {
    api.prompts = read_raw_prompts(body);
  } else if (endpoint == Endpoint::kTokenize) {
    api.prompts.push_back({body.get<std::string>("prompt")});
  } else {
    api.prompts.push_back({body.get<std::vector<int>>("tokens")});
  }
  if (endpoint == Endpoint::kTokenize) {  // The prompt may show the schema.
    api.form_field = read_structured_outputs(body, api.endpoint == Endpoint::kResponses,
                                             api.request.sampling.structured_outputs);
  } else if (endpoint != Endpoint::kDetokenize) {
    read_generation(body, defaults, api);
    read_format(body, api.format);
    if (endpoint == Endpoint::kResponses) read_responses_fields(body, api);
    // As in vLLM's server, the default of max_tokens is also a cap.
    std::optional<int>& max_tokens = api.request.sampling.max_tokens;
    if (const auto most = defaults.sampling.max_tokens) {
      max_tokens = std::min(max_tokens.value_or(*most), *most);
    }
  }
  return api;
}

void read_options(const Config& fields, const Defaults& defaults, ApiRequest& api) {
  api.format.is_chat = false;
  read_common_fields(fields, defaults, options::spell_as_keyword, api);
  read_template_options(fields, api.request);
  read_tools(fields, api.request);
  finish_media_parts(defaults, api);
  read_generation(fields, defaults, api);
}

}  // namespace stillframe::openai
