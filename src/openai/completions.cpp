#include "openai/completions.h"

#include <fmt/format.h>

#include <algorithm>

#include "openai/reports.h"
#include "text/utf8.h"

namespace stillframe::openai {
namespace {

constexpr const char* kEndOfStream = "[DONE]";

std::string spelling(const TokenLogprob& token, const Format& format) {
  return format.tokens_as_ids ? fmt::format("token_id:{}", token.id) : to_valid_utf8(token.bytes);
}

Json chat_logprobs(std::span<const GeneratedToken> tokens, const Format& format) {
  const auto entry_of = [&](const TokenLogprob& token) {
    return Json{{"token", spelling(token, format)},
                {"logprob", token.logprob},
                {"bytes", std::vector<std::uint8_t>(token.bytes.begin(), token.bytes.end())}};
  };
  Json content = Json::array();
  for (const GeneratedToken& token : tokens) {
    Json& top = content.emplace_back(entry_of(token.chosen))["top_logprobs"] = Json::array();
    for (const TokenLogprob& other : token.top) top.push_back(entry_of(other));
  }
  return {{"content", std::move(content)}};
}

int characters_in(std::string_view text) {
  return static_cast<int>(
      std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; }));
}

/// The log-probabilities of the tokens from `first` on, in the shape of /v1/completions.
Json text_logprobs(std::span<const GeneratedToken> tokens, std::size_t first,
                   const Format& format) {
  Json logprobs;
  int offset = 0;
  for (std::size_t i = 0; i < tokens.size(); offset += characters_in(tokens[i++].chosen.bytes)) {
    if (i < first) continue;
    const auto& [chosen, others] = tokens[i];
    logprobs["text_offset"].push_back(offset);
    logprobs["token_logprobs"].push_back(chosen.logprob);
    logprobs["tokens"].push_back(spelling(chosen, format));
    Json top{{spelling(chosen, format), chosen.logprob}};
    for (const TokenLogprob& other : others) top.emplace(spelling(other, format), other.logprob);
    logprobs["top_logprobs"].push_back(std::move(top));
  }
  return logprobs;
}

/// What one response or chunk holds of an answer: all of it, or its newest token.
struct Piece {
  int choice;
  const Completion& completion;
  std::size_t first_token;
  std::string_view text;
  bool is_last;
  const AnswerStep* step = nullptr;  ///< The newest token, in a stream.
};

/// vLLM has given the field two names, and its clients read one or the other.
void add_reasoning(Json& message, const std::string& reasoning, const Format& format) {
  if (reasoning.empty() || !format.reasoning) return;
  message["reasoning"] = reasoning;
  message["reasoning_content"] = reasoning;
}

Json call_json(const ToolCall& call) {
  return {{"id", call.id},
          {"type", "function"},
          {"function", {{"name", call.name}, {"arguments", call.arguments}}}};
}

Json message_json(const Completion& completion, const Format& format) {
  const bool has_only_calls = completion.text.empty() && !completion.tool_calls.empty();
  Json message{{"role", "assistant"}, {"content", has_only_calls ? Json() : Json(completion.text)}};
  add_reasoning(message, completion.reasoning, format);
  for (const ToolCall& call : completion.tool_calls)
    message["tool_calls"].push_back(call_json(call));
  return message;
}

Json delta_json(const AnswerStep& step, const Format& format) {
  Json delta = Json::object();
  if (!step.text.empty() || (step.reasoning.empty() && step.tool_calls.empty())) {
    delta["content"] = step.text;
  }
  add_reasoning(delta, step.reasoning, format);
  for (const ToolCallDelta& call : step.tool_calls) {
    Json entry =
        call.id.empty() ? Json{{"function", {{"arguments", call.arguments}}}} : call_json(call);
    entry["index"] = call.index;
    delta["tool_calls"].push_back(std::move(entry));
  }
  return delta;
}

Json choice_json(const Piece& piece, const ResponseOptions& options) {
  const Format& format = options.format;
  const Completion& completion = piece.completion;
  const PromptEcho& prompt = options.prompts[piece.choice / options.choices];
  const auto tokens = std::span(completion.tokens).subspan(piece.first_token);
  const bool is_first = piece.first_token == 0;

  Json choice{{"index", piece.choice}};
  if (!format.is_chat) {
    choice["text"] = (is_first ? prompt.text : "") + std::string(piece.text);
  } else if (piece.step) {
    choice["delta"] = delta_json(*piece.step, format);
  } else {
    choice["message"] = message_json(completion, format);
  }
  choice["logprobs"] = !format.logprobs ? Json()
                       : format.is_chat
                           ? chat_logprobs(tokens, format)
                           : text_logprobs(completion.tokens, piece.first_token, format);
  choice["finish_reason"] = piece.is_last ? Json(name_of(completion.finish_reason)) : Json();
  choice["stop_reason"] = nullptr;
  if (const auto* text = std::get_if<std::string>(&completion.stop_reason))
    choice["stop_reason"] = *text;
  if (const auto* token = std::get_if<int>(&completion.stop_reason)) choice["stop_reason"] = *token;
  if (format.token_ids) {
    for (const GeneratedToken& token : tokens) choice["token_ids"].push_back(token.chosen.id);
    if (is_first && !format.is_chat) choice["prompt_token_ids"] = prompt.token_ids;
  }
  return choice;
}

Json envelope(const ResponseOptions& options, std::time_t created) {
  const Format& format = options.format;
  const char* const chat_object = format.stream ? "chat.completion.chunk" : "chat.completion";
  return {{"id", (format.is_chat ? "chatcmpl-" : "cmpl-") + options.id},
          {"object", format.is_chat ? chat_object : "text_completion"},
          {"created", created},
          {"model", options.model},
          {"choices", Json::array()}};
}

Json usage_json(const Usage& usage, const Format& format) {
  Json json{{"prompt_tokens", usage.prompt_tokens},
            {"completion_tokens", usage.completion_tokens},
            {"total_tokens", usage.prompt_tokens + usage.completion_tokens}};
  if (format.cached_tokens)
    json["prompt_tokens_details"] = {{"cached_tokens", usage.cached_tokens}};
  return json;
}

/// A prompt counts once, however many choices it has.
void count_prompt(Usage& usage, const Completion& completion, int choice, int choices) {
  if (choice % choices != 0) return;
  usage.prompt_tokens += completion.prompt_tokens;
  usage.cached_tokens += completion.cached_tokens;
}

}  // namespace

CompletionWriter::CompletionWriter(ResponseOptions options)
    : options_(std::move(options)),
      unfinished_(options_.choices * static_cast<int>(options_.prompts.size())) {}

std::string CompletionWriter::whole(std::span<const Completion> completions) const {
  Json response = envelope(options_, created_);
  Usage usage;
  for (int i = 0; i < std::ssize(completions); ++i) {
    const Completion& completion = completions[i];
    response["choices"].push_back(choice_json({i, completion, 0, completion.text, true}, options_));
    count_prompt(usage, completion, i, options_.choices);
    usage.completion_tokens += static_cast<int>(completion.tokens.size());
  }
  response["usage"] = usage_json(usage, options_.format);
  if (options_.format.token_ids && options_.format.is_chat) {
    response["prompt_token_ids"] = options_.prompts.front().token_ids;
  }
  response["stillframe"] = extension_json(completions.front(), options_.format.overlay);
  return dump(response);
}

std::vector<Event> CompletionWriter::events(int choice, const AnswerStep& step,
                                            const Completion& so_far) {
  const Format& format = options_.format;
  const int tokens = static_cast<int>(so_far.tokens.size());
  std::vector<Json> chunks;
  const auto add_chunk = [&](Json content, int counted_tokens) -> Json& {
    Json& chunk = chunks.emplace_back(envelope(options_, created_));
    chunk["choices"].push_back(std::move(content));
    if (format.usage_throughout) {
      chunk["usage"] =
          usage_json({so_far.prompt_tokens, so_far.cached_tokens, counted_tokens}, format);
    }
    return chunk;
  };

  if (tokens == 1) count_prompt(usage_, so_far, choice, options_.choices);
  ++usage_.completion_tokens;
  if (tokens == 1 && format.is_chat) {
    Json& opening = add_chunk({{"index", choice},
                               {"delta", {{"role", "assistant"}, {"content", ""}}},
                               {"logprobs", nullptr},
                               {"finish_reason", nullptr}},
                              0);
    if (format.token_ids) opening["prompt_token_ids"] = options_.prompts.front().token_ids;
  }
  const bool is_last = step.finish_reason.has_value();
  add_chunk(
      choice_json({choice, so_far, so_far.tokens.size() - 1, step.text, is_last, &step}, options_),
      tokens);
  if (is_last && choice == 0) report_ = dump(extension_json(so_far, format.overlay));
  if (is_last && --unfinished_ == 0) {
    if (format.usage_at_end) {
      chunks.emplace_back(envelope(options_, created_))["usage"] = usage_json(usage_, format);
    }
    chunks.back()["stillframe"] = Json::parse(report_);
  }

  std::vector<Event> events;
  events.reserve(chunks.size() + 1);
  for (const Json& chunk : chunks) events.push_back({dump(chunk)});
  if (unfinished_ == 0) events.push_back({kEndOfStream});
  return events;
}

std::vector<Event> CompletionWriter::failure_events(const std::string& error) {
  return {{error}, {kEndOfStream}};
}

}  // namespace stillframe::openai
