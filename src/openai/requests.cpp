#include "openai/requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "engine/prompt/media_item.h"
#include "openai/field_support.h"
#include "openai/sampling_fields.h"

namespace stillframe::openai {
namespace {

using nlohmann::json;

constexpr int kMostChoices = 256;

std::variant<std::string, MediaPart> read_part(const Config& part) {
  std::string guessed_type = "text";  // vLLM lets a part with one obvious key leave its type out.
  for (const char* key : {"image_url", "video_url"}) {
    if (part.contains(key)) guessed_type = key;
  }
  const auto type = part.get("type", guessed_type);
  if (type == "text" || type == "input_text" || type == "output_text") {
    return part.get<std::string>("text");
  }
  const bool is_image = type == "image_url" || type == "input_image";
  if (!is_image && type != "video_url") {
    part.reject("type", fmt::format("is '{:.40}', and must be text, image_url or video_url", type));
  }
  const char* const key = is_image ? "image_url" : "video_url";
  MediaPart media{.name = part.path(),
                  .kind = is_image ? MediaKind::kImage : MediaKind::kVideo,
                  .url = part.has_section(key) ? part.section(key).find<std::string>("url")
                                               : part.find<std::string>(key),
                  .uuid = part.find<std::string>("uuid")};
  media.choice = parse_video_choice(part);
  if (part.has_section(key)) media.choice = parse_video_choice(part.section(key), media.choice);
  if (media.url == "") media.url.reset();
  if (!media.url && !media.uuid) part.reject(key, "has no url");
  return media;
}

ChatMessage read_message(const Config& fields) {
  for (const char* key : {"tool_calls", "function_call"}) {
    if (const json* calls = fields.raw(key); calls && !calls->empty()) {
      fields.reject(key, "is not supported");
    }
  }
  ChatMessage message{fields.get<std::string>("role")};
  if (message.role == "developer") message.role = "system";  // Templates know only the older name.
  const json* content = fields.raw("content");
  if (!content && message.role != "assistant") fields.reject("content", "is missing");
  if (content && content->is_array() && !content->empty()) {
    if (std::ranges::all_of(*content, &json::is_string)) {
      for (const json& text : *content) message.content.emplace_back(text.get<std::string>());
    } else {
      for (const Config& part : fields.sections("content"))
        message.content.push_back(read_part(part));
    }
  } else {
    message.content.emplace_back(
        content && content->is_array() ? "" : fields.get<std::string>("content", ""));
  }
  return message;
}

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

/// Each takes far more memory on its way through the template than its text in the body.
void check_part_count(const Config& body) {
  constexpr std::size_t kMostParts = 8192;
  const json* messages = body.raw("messages");
  if (!messages || !messages->is_array()) return;
  std::size_t parts = 0;
  for (const json& message : *messages) {
    parts += message.contains("content") ? std::max<std::size_t>(message["content"].size(), 1) : 1;
  }
  if (parts > kMostParts)
    body.reject("messages", fmt::format("may hold {} parts in all", kMostParts));
}

Chat read_chat(const Config& body) {
  check_part_count(body);
  using enum Conversation::Ending;
  const bool continues = body.get("continue_final_message", false);
  const bool opens = body.get("add_generation_prompt", !continues);
  if (continues && opens) body.reject("continue_final_message", "rules out add_generation_prompt");
  Chat chat{.messages = {},
            .ending = continues ? kOpenTurn : (opens ? kNewTurn : kClosed),
            .template_arguments = read_template_arguments(body.section("chat_template_kwargs"))};
  for (const Config& message : body.sections("messages")) {
    chat.messages.push_back(read_message(message));
  }
  return chat;
}

void check_video_choices(const Chat& chat, const MediaOptions& options, const Defaults& defaults) {
  for (const ChatMessage& message : chat.messages) {
    for (const auto& part : message.content) {
      const auto* media = std::get_if<MediaPart>(&part);
      if (media == nullptr) continue;
      if (media->choice.fps && !defaults.trusts_media_kwargs) {
        fail("{}: its fps needs the server's --trust-request-mm-kwargs", media->name);
      }
      try {
        check_media_options(media->choice.over(options));
      } catch (const Error& error) {
        fail("{}: {}", media->name, error.what());
      }
    }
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
    body.reject(key, fmt::format("must be from 0 to {} (--max-logprobs), not {}", most, count));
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
    request.sampling.max_tokens = std::min(*request.sampling.max_tokens, *most);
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
    body.reject(key, "needs the server's --trust-request-mm-kwargs");
  }
  request.adds_special_tokens = body.get("add_special_tokens", true);
  request.token_strings = body.get("return_token_strs", false);
  request.media = read_media_fields(body, defaults.media);
  request.media.warnings.insert(request.media.warnings.end(), unknown.begin(), unknown.end());

  request.format.is_chat =
      endpoint == Endpoint::kChat || (endpoint == Endpoint::kTokenize && !body.contains("prompt"));
  if (request.format.is_chat) {
    request.prompt = read_chat(body);
    check_video_choices(std::get<Chat>(request.prompt), request.media.options, defaults);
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
