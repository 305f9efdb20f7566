#include "openai/requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "engine/prompt/media_item.h"
#include "openai/field_support.h"
#include "openai/sampling_fields.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

constexpr int kMostChoices = 256;

ChatTemplate::Arguments read_template_arguments(const Config& fields) {
  ChatTemplate::Arguments arguments;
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

Chat read_chat(const Config& body) {
  using enum Conversation::Ending;
  const bool continues = body.get("continue_final_message", false);
  const bool opens = body.get("add_generation_prompt", !continues);
  if (continues && opens) body.reject("continue_final_message", "rules out add_generation_prompt");
  return {.messages = read_messages(body),
          .ending = continues ? kOpenTurn : (opens ? kNewTurn : kClosed),
          .template_arguments = read_template_arguments(body.section("chat_template_kwargs"))};
}

std::vector<MediaPart*> media_parts(Chat& chat) {
  std::vector<MediaPart*> parts;
  for (ChatMessage& message : chat.messages) {
    for (auto& part : message.content) {
      if (auto* media = std::get_if<MediaPart>(&part)) parts.push_back(media);
    }
  }
  return parts;
}

/// Qwen's tools give `fps` as a list, with one rate for each video.
void deal_rates(std::span<MediaPart* const> parts, std::span<const double> rates) {
  if (rates.empty()) return;
  const auto videos = std::ranges::count(parts, MediaKind::kVideo, &MediaPart::kind);
  if (videos != std::ssize(rates)) {
    fail({.cause = fmt::format("mm_processor_kwargs.fps has {} rates, for {} video(s)",
                               rates.size(), videos),
          .part = "mm_processor_kwargs.fps"});
  }
  auto rate = rates.begin();
  for (MediaPart* part : parts) {
    if (part->kind == MediaKind::kVideo) part->options.fps = part->options.fps.value_or(*rate++);
  }
}

[[noreturn]] void refuse_untrusted(const std::string& field) {
  fail({.kind = ErrorKind::kForbidden,
        .cause = field + " is not accepted from requests",
        .remedies = {{"turn on", "trust_request_mm_kwargs"}},
        .part = field});
}

void check_part_options(const MediaPart& part, const MediaOptions& options,
                        const Defaults& defaults) {
  const PartOptions& own = part.options;
  if ((own.fps || own.min_pixels || own.max_pixels) && !defaults.trusts_media_kwargs) {
    refuse_untrusted(part.name + (own.fps          ? ".fps"
                                  : own.min_pixels ? ".min_pixels"
                                                   : ".max_pixels"));
  }
  try {
    check_media_options(own.over(options));
  } catch (const Error& error) {
    fail_in_part(part.name, Error(about(part.name, error.diagnostic())));
  }
}

/// A text, a list of token ids, or a list of either.
std::vector<RawPrompt> read_raw_prompts(const Config& body) {
  const json* value = body.raw("prompt");
  if (!value || !value->is_array()) return {body.get<std::string>("prompt")};
  if (value->empty() || value->front().is_number()) return {body.get<std::vector<int>>("prompt")};
  std::vector<RawPrompt> prompts;
  for (const json& item : *value) {
    const std::string key = fmt::format("prompt[{}]", prompts.size());
    const Config holder(json{{key, item}}, "");
    prompts.push_back(item.is_array() ? RawPrompt(holder.get<std::vector<int>>(key))
                                      : RawPrompt(holder.get<std::string>(key)));
  }
  return prompts;
}

ParsedMediaOptions read_media_fields(const Config& body, const MediaOptions& defaults) {
  ParsedMediaOptions parsed = parse_media_kwargs(body.section("media_io_kwargs"),
                                                 body.section("mm_processor_kwargs"), defaults);
  for (const auto& [kind, pruning] : {std::pair{"video", &parsed.options.video_pruning},
                                      {"image", &parsed.options.image_pruning}}) {
    pruning->rate = body.get(fmt::format("{}_pruning_rate", kind), pruning->rate);
    if (auto method = body.find<std::string>(fmt::format("{}_pruning_method", kind))) {
      pruning->method = std::move(method);
    }
  }
  MediaOptions& options = parsed.options;
  options.video_reuse = body.get("video_reuse", options.video_reuse);
  options.video_reuse_threshold = body.get("video_reuse_threshold", options.video_reuse_threshold);
  options.draws_overlay = body.get("return_overlay", false);
  check_media_options(options);
  warn_of_idle_pruning(parsed);
  return parsed;
}

void read_logprobs(const Config& body, int most, Request& request) {
  const char* const key = request.format.is_chat ? "top_logprobs" : "logprobs";
  const int count = request.sampling.top_logprobs = body.get(key, 0);
  if (count < 0 || count > most) {
    Diagnostic refusal{.cause = fmt::format("{} must be from 0 to {}, not {}", key, most, count),
                       .part = key};
    if (count > most) refusal.remedies = {{"lower it"}, {"raise", "max_logprobs"}};
    fail(std::move(refusal));
  }
  request.format.logprobs =
      request.format.is_chat ? body.get("logprobs", false) : body.contains(key);
  if (count > 0 && !request.format.logprobs) body.reject(key, "needs logprobs to be true");
}

void read_generation(const Config& body, const Defaults& defaults, Request& request) {
  constexpr int kCompletionTokens = 16;  // OpenAI's default for /v1/completions.
  SamplingOptions sampling = defaults.sampling;
  if (!request.format.is_chat && !body.is_null("max_tokens"))
    sampling.max_tokens = kCompletionTokens;
  request.sampling = read_sampling_fields(body, sampling);
  if (const auto most = defaults.sampling.max_tokens; most && defaults.caps_answers) {
    request.sampling.max_tokens = std::min(request.sampling.max_tokens.value_or(*most), *most);
  }
  read_logprobs(body, defaults.max_logprobs, request);

  const auto* raw = std::get_if<std::vector<RawPrompt>>(&request.prompt);
  request.choices = body.count("n", 1);
  if (request.choices * (raw ? std::ssize(*raw) : 1) > kMostChoices) {
    body.reject("n", fmt::format("times the number of prompts may be {} at most", kMostChoices));
  }
  request.priority = body.get("priority", 0);
  request.echo = body.get("echo", false);
  if (request.echo && (request.format.is_chat || request.format.logprobs)) {
    body.reject("echo", "is supported only in /v1/completions, and without logprobs");
  }

  Format& format = request.format;
  format.token_ids = body.get("return_token_ids", false);
  format.tokens_as_ids = body.get("return_tokens_as_token_ids", false);
  format.overlay = request.media.options.draws_overlay;
  format.stream = body.get("stream", false);
  const Config stream_options = body.section("stream_options");
  format.usage_at_end = stream_options.get("include_usage", false);
  format.usage_throughout =
      format.usage_at_end && stream_options.get("continuous_usage_stats", false);
}

}  // namespace

std::optional<Endpoint> endpoint_at(std::string_view path) {
  if (path == "/v1/chat/completions") return Endpoint::kChat;
  if (path == "/v1/completions") return Endpoint::kCompletions;
  if (path == "/tokenize") return Endpoint::kTokenize;
  if (path == "/detokenize") return Endpoint::kDetokenize;
  return std::nullopt;
}

Request parse_request(Endpoint endpoint, const Config& body, const Defaults& defaults) {
  const std::vector<std::string> unknown = check_field_support(body);
  Request request;
  request.model = body.find<std::string>("model");
  request.id = body.find<std::string>("request_id");
  request.cache_salt = body.get<std::string>("cache_salt", "");
  if (request.cache_salt.size() > 1024) body.reject("cache_salt", "may be 1024 bytes at most");
  for (const char* key : {"media_io_kwargs", "mm_processor_kwargs"}) {
    if (defaults.trusts_media_kwargs || body.section(key).keys().empty()) continue;
    refuse_untrusted(key);
  }
  request.adds_special_tokens = body.get("add_special_tokens", true);
  request.token_strings = body.get("return_token_strs", false);
  request.media = read_media_fields(body, defaults.media);
  request.media.warnings.insert(request.media.warnings.end(), unknown.begin(), unknown.end());

  request.format.is_chat =
      endpoint == Endpoint::kChat || (endpoint == Endpoint::kTokenize && !body.contains("prompt"));
  if (const char* other = request.format.is_chat ? "prompt" : "messages";
      body.contains(other) && !is_blank(*body.raw(other))) {
    body.reject(other, request.format.is_chat ? "is not read here; put it in messages"
                                              : "is not read here; use /v1/chat/completions");
  }
  if (request.format.is_chat) {
    const std::vector<MediaPart*> parts =
        media_parts(request.prompt.emplace<Chat>(read_chat(body)));
    deal_rates(parts, request.media.fps_of_each_video);
    for (const MediaPart* part : parts) check_part_options(*part, request.media.options, defaults);
  } else if (endpoint == Endpoint::kCompletions) {
    request.prompt = read_raw_prompts(body);
  } else {
    request.prompt = std::vector{endpoint == Endpoint::kTokenize
                                     ? RawPrompt(body.get<std::string>("prompt"))
                                     : RawPrompt(body.get<std::vector<int>>("tokens"))};
  }
  if (endpoint == Endpoint::kChat || endpoint == Endpoint::kCompletions) {
    read_generation(body, defaults, request);
  }
  return request;
}

}  // namespace stillframe::openai
