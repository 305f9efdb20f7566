#include "openai/responses.h"

#include <fmt/core.h>

#include <cmath>
#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

namespace stillframe::openai {
namespace {

using Json = nlohmann::ordered_json;

/// A token may be part of a character, and a file's name any bytes at all.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string random_id() {
  std::random_device random;
  return fmt::format("chatcmpl-{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Json to_json(const TokenLogprob& token) {
  return {{"token", token.bytes},
          {"logprob", token.logprob},
          {"bytes", std::vector<std::uint8_t>(token.bytes.begin(), token.bytes.end())}};
}

Json logprobs_json(const std::vector<GeneratedToken>& tokens) {
  Json content = Json::array();
  for (const GeneratedToken& token : tokens) {
    Json entry = to_json(token.chosen);
    Json& top = entry["top_logprobs"] = Json::array();
    for (const TokenLogprob& other : token.top) top.push_back(to_json(other));
    content.push_back(std::move(entry));
  }
  return {{"content", std::move(content)}};
}

Json to_json(const Timings& timings) {
  const auto ms = [](Timings::Duration time) { return std::round(time.count() * 1000) / 1000; };
  return {{"queue", ms(timings.queue)},          {"media", ms(timings.media)},
          {"encoder", ms(timings.encoder)},      {"prune", ms(timings.prune)},
          {"prefill", ms(timings.prefill)},      {"first_token", ms(timings.first_token)},
          {"generation", ms(timings.generation)}};
}

Json to_json(const MediaReport& media) {
  return {{"kind", media.kind == MediaKind::kImage ? "image" : "video"},
          {"width", media.width},
          {"height", media.height},
          {"duration", media.duration},
          {"times", media.times},
          {"tokens", media.tokens},
          {"patches", media.patches},
          {"pruning", media.pruning
                          ? Json{{"method", *media.pruning->method}, {"rate", media.pruning->rate}}
                          : Json()}};
}

Json extension_json(const Completion& completion) {
  Json media = Json::array();
  for (const MediaReport& report : completion.media) {
    Json entry = to_json(report);
    entry["tokens_kept"] = report.tokens_kept;
    entry["patches_encoded"] = report.patches_encoded;
    media.push_back(std::move(entry));
  }
  return {{"timings_ms", to_json(completion.timings)},
          {"media", std::move(media)},
          {"kv_bytes", completion.kv_bytes},
          {"warnings", completion.warnings}};
}

}  // namespace

std::string chat_completion_json(const Completion& completion, std::string_view model,
                                 bool with_logprobs) {
  const Json choice{
      {"index", 0},
      {"message", {{"role", "assistant"}, {"content", completion.text}}},
      {"logprobs", with_logprobs ? logprobs_json(completion.tokens) : Json()},
      {"finish_reason", completion.finish_reason == FinishReason::kStop ? "stop" : "length"},
      {"stop_reason", nullptr}};
  const Json usage{{"prompt_tokens", completion.prompt_tokens},
                   {"completion_tokens", completion.tokens.size()},
                   {"total_tokens", completion.prompt_tokens + completion.tokens.size()}};
  return dump({{"id", random_id()},
               {"object", "chat.completion"},
               {"created", std::time(nullptr)},
               {"model", model},
               {"choices", Json::array({choice})},
               {"usage", usage},
               {"stillframe", extension_json(completion)}});
}

std::string inspection_json(const Inspection& inspection) {
  Json entry = to_json(inspection.media);
  entry["prompt_tokens"] = inspection.prompt_tokens;
  entry["warnings"] = inspection.warnings;
  return dump(entry);
}

}  // namespace stillframe::openai
