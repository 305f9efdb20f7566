#include "openai/responses.h"

#include <fmt/format.h>

#include <utility>

#include "checkpoint/json.h"
#include "openai/reports.h"

namespace stillframe::openai {
namespace {

Json tools_json(const std::vector<Tool>& tools) {
  Json all = Json::array();
  for (const Tool& tool : tools) {
    all.push_back(
        {{"type", "function"},
         {"name", tool.name},
         {"description", tool.description},
         {"parameters",
          tool.parameters.empty() ? Json() : parse_ordered_json(tool.parameters, tool.name)},
         {"strict", tool.strict}});
  }
  return all;
}

Json tool_choice_json(const ToolChoice& choice) {
  if (!choice.name.empty()) return {{"type", "function"}, {"name", choice.name}};
  if (choice.mode == ToolChoice::Mode::kRequired) return "required";
  return choice.mode == ToolChoice::Mode::kNone ? "none" : "auto";
}

Json text_format_json(const StructuredOutputs& form) {
  if (!form.json) return {{"type", "text"}};
  if (form.json == StructuredOutputs::kAnyJsonObject) return {{"type", "json_object"}};
  return {{"type", "json_schema"},
          {"name", "answer"},
          {"schema", parse_ordered_json(*form.json, "the schema")},
          {"strict", true}};
}

Json part_json(bool is_reasoning, const std::string& text) {
  if (is_reasoning) return {{"type", "reasoning_text"}, {"text", text}};
  return {{"type", "output_text"},
          {"text", text},
          {"annotations", Json::array()},
          {"logprobs", Json::array()}};
}

const char* status_of_last_item(const Completion& completion) {
  return completion.finish_reason == FinishReason::kLength ? "incomplete" : "completed";
}

}  // namespace

ResponsesWriter::ResponsesWriter(std::string id, const std::string& model, const ApiRequest& api)
    : id_(std::move(id)), format_(api.format) {
  const Request& request = api.request;
  const SamplingOptions& sampling = request.sampling;
  response_ = {{"id", "resp_" + id_},
               {"object", "response"},
               {"created_at", std::time(nullptr)},
               {"status", "in_progress"},
               {"error", nullptr},
               {"incomplete_details", nullptr},
               {"model", model},
               {"output", Json::array()},
               {"instructions", api.instructions ? Json(*api.instructions) : Json()},
               {"max_output_tokens", sampling.max_tokens ? Json(*sampling.max_tokens) : Json()},
               {"temperature", sampling.temperature},
               {"top_p", sampling.top_p},
               {"text", {{"format", text_format_json(sampling.structured_outputs)}}},
               {"tools", tools_json(request.tools)},
               {"tool_choice", tool_choice_json(request.tool_choice)},
               {"parallel_tool_calls", request.tool_choice.allows_parallel_calls},
               {"store", false},
               {"usage", nullptr}};
}

std::string ResponsesWriter::whole(std::span<const Completion> completions) const {
  return dump(finished_json(completions.front()));
}

std::string ResponsesWriter::id_of(Item item) const {
  if (item.kind == Item::Kind::kCall) return fmt::format("fc_{}_{}", id_, item.call);
  return (item.kind == Item::Kind::kReasoning ? "rs_" : "msg_") + id_;
}

Json ResponsesWriter::item_json(Item item, const Completion& completion, const char* status) const {
  Json json{{"id", id_of(item)}, {"status", status ? status : "in_progress"}};
  if (item.kind == Item::Kind::kCall) {
    const ToolCall& call = completion.tool_calls[item.call];
    json.update({{"type", "function_call"},
                 {"call_id", call.id},
                 {"name", call.name},
                 {"arguments", status ? call.arguments : ""}});
    return json;
  }
  const bool is_reasoning = item.kind == Item::Kind::kReasoning;
  json.update(is_reasoning ? Json{{"type", "reasoning"}, {"summary", Json::array()}}
                           : Json{{"type", "message"}, {"role", "assistant"}});
  Json& content = json["content"] = Json::array();
  if (status) {
    content.push_back(
        part_json(is_reasoning, is_reasoning ? completion.reasoning : completion.text));
  }
  return json;
}

Json ResponsesWriter::finished_json(const Completion& completion) const {
  std::vector<Item> items;
  if (format_.reasoning && !completion.reasoning.empty()) items.push_back({Item::Kind::kReasoning});
  if (!completion.text.empty() || completion.tool_calls.empty())
    items.push_back({Item::Kind::kMessage});
  for (int i = 0; i < std::ssize(completion.tool_calls); ++i)
    items.push_back({Item::Kind::kCall, i});

  Json response = response_;
  const char* const status = status_of_last_item(completion);
  response["status"] = status;
  if (completion.finish_reason == FinishReason::kLength) {
    response["incomplete_details"] = {{"reason", "max_output_tokens"}};
  }
  for (const Item item : items) {
    response["output"].push_back(
        item_json(item, completion, item == items.back() ? status : "completed"));
  }
  const int generated = static_cast<int>(completion.tokens.size());
  response["usage"] = {
      {"input_tokens", completion.prompt_tokens},
      // Other clients may have filled the cache, so the count is told only if the server allows it.
      {"input_tokens_details",
       {{"cached_tokens", format_.cached_tokens ? completion.cached_tokens : 0},
        {"cache_write_tokens", 0}}},
      {"output_tokens", generated},
      {"output_tokens_details", {{"reasoning_tokens", completion.reasoning_tokens}}},
      {"total_tokens", completion.prompt_tokens + generated}};
  response["stillframe"] = extension_json(completion, format_.overlay);
  return response;
}

std::vector<Event> ResponsesWriter::events(int /*choice*/, const AnswerStep& step,
                                           const Completion& so_far) {
  if (sequence_number_ == 0) {
    emit("response.created", {{"response", response_}});
    emit("response.in_progress", {{"response", response_}});
  }
  if (format_.reasoning && !step.reasoning.empty())
    extend({Item::Kind::kReasoning}, step.reasoning, so_far);
  const bool ends_empty = step.finish_reason && so_far.text.empty() && so_far.tool_calls.empty();
  if (!step.text.empty() || ends_empty) extend({Item::Kind::kMessage}, step.text, so_far);
  for (const ToolCallDelta& call : step.tool_calls) {
    extend({Item::Kind::kCall, call.index}, call.arguments, so_far);
  }
  if (step.finish_reason) {
    const char* const status = status_of_last_item(so_far);
    close_item(so_far, status);
    emit(fmt::format("response.{}", status), {{"response", finished_json(so_far)}});
  }
  return std::exchange(pending_, {});
}

std::vector<Event> ResponsesWriter::failure_events(const std::string& error) {
  Json response = response_;
  response["status"] = "failed";
  response["error"] = {{"code", "server_error"},
                       {"message", Json::parse(error)["error"]["message"]}};
  emit("response.failed", {{"response", std::move(response)}});
  return std::exchange(pending_, {});
}

void ResponsesWriter::emit(const std::string& type, const Json& fields) {
  Json event{{"type", type}, {"sequence_number", sequence_number_++}};
  event.update(fields);
  pending_.push_back({dump(event), type});
}

void ResponsesWriter::emit_in_item(const std::string& type, const Json& fields) {
  Json event{{"item_id", id_of(*open_)}, {"output_index", items_closed_}};
  if (open_->kind != Item::Kind::kCall) event["content_index"] = 0;
  event.update(fields);
  emit(type, event);
}

void ResponsesWriter::extend(Item item, const std::string& text, const Completion& so_far) {
  using enum Item::Kind;
  if (open_ != item) {
    close_item(so_far, "completed");
    open_ = item;
    emit("response.output_item.added",
         {{"output_index", items_closed_}, {"item", item_json(item, so_far)}});
    if (item.kind != kCall) {
      emit_in_item("response.content_part.added",
                   {{"part", part_json(item.kind == kReasoning, "")}});
    }
  }
  if (text.empty()) return;
  if (item.kind == kMessage) {
    emit_in_item("response.output_text.delta", {{"delta", text}, {"logprobs", Json::array()}});
  } else {
    emit_in_item(item.kind == kCall ? "response.function_call_arguments.delta"
                                    : "response.reasoning_text.delta",
                 {{"delta", text}});
  }
}

void ResponsesWriter::close_item(const Completion& so_far, const char* status) {
  if (!open_) return;
  const Json item = item_json(*open_, so_far, status);
  if (open_->kind == Item::Kind::kCall) {
    emit_in_item("response.function_call_arguments.done",
                 {{"name", item["name"]}, {"arguments", item["arguments"]}});
  } else {
    const Json& part = item["content"][0];
    Json fields{{"text", part["text"]}};
    if (open_->kind == Item::Kind::kMessage) fields["logprobs"] = Json::array();
    emit_in_item(fmt::format("response.{}.done", part["type"].get<std::string>()), fields);
    emit_in_item("response.content_part.done", {{"part", part}});
  }
  emit("response.output_item.done", {{"output_index", items_closed_++}, {"item", item}});
  open_.reset();
}

}  // namespace stillframe::openai
