#include "engine/prompt/tool_prompt.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/error.h"
#include "checkpoint/json.h"
#include "engine/prompt/media_input.h"
#include "text/utf8.h"

namespace stillframe {
namespace {

using nlohmann::ordered_json;
using Turn = ChatTemplate::Message;
using TurnParts = std::vector<ChatTemplate::Part>;

constexpr std::size_t kMostTools = 128;
constexpr std::int64_t kMostToolBytes = 256 * kKibibyte;

TurnParts& parts_of(Turn& turn) { return std::get<TurnParts>(turn.content); }

/// Text joins the part before it, because templates put different things between two parts.
void append(TurnParts& parts, const ChatTemplate::Part& part) {
  if (part.type == "text" && !parts.empty() && parts.back().type == "text") {
    parts.back().text += part.text;
  } else {
    parts.push_back(part);
  }
}

void append_text(TurnParts& parts, std::string_view text) {
  append(parts, {"text", MarkedText::plain(text)});
}

bool is_empty(const TurnParts& parts) {
  return std::ranges::all_of(parts, [](const auto& part) { return part.text.empty(); });
}

ordered_json json_of(const Tool& tool) {
  ordered_json function{{"name", tool.name}};
  if (!tool.description.empty()) function["description"] = tool.description;
  if (!tool.parameters.empty()) {
    function["parameters"] = parse_ordered_json(tool.parameters, "the parameters of " + tool.name);
  }
  return {{"type", "function"}, {"function", std::move(function)}};
}

/// The keys of a message beside its role and content, as transformers' templates expect them.
std::shared_ptr<const ordered_json> extras_of(const Message& message) {
  ordered_json extras;
  if (!message.reasoning.empty()) extras["reasoning_content"] = message.reasoning;
  if (!message.tool_call_id.empty()) extras["tool_call_id"] = message.tool_call_id;
  for (const ToolCall& call : message.tool_calls) {
    // A call that was cut short is not JSON, and clients send it back as they got it.
    const std::string text = call.arguments.empty() ? "{}" : call.arguments;
    const ordered_json arguments =
        ordered_json::accept(text)
            ? parse_ordered_json(text, "the arguments of an earlier tool call")
            : ordered_json(text);
    extras["tool_calls"].push_back({{"id", call.id},
                                    {"type", "function"},
                                    {"function", {{"name", call.name}, {"arguments", arguments}}}});
  }
  return extras.is_null() ? nullptr : std::make_shared<const ordered_json>(std::move(extras));
}

void check_tools(const std::vector<Tool>& tools) {
  if (tools.size() > kMostTools) fail("there may be {} tools at most", kMostTools);
  std::set<std::string_view> names;
  std::int64_t bytes = 0;
  for (const Tool& tool : tools) {
    const bool is_plain = std::ranges::all_of(tool.name, [](unsigned char letter) {
      return std::isalnum(letter) || std::string_view("_-.:/").find(letter) != std::string::npos;
    });
    if (!is_plain || tool.name.empty() || tool.name.size() > 128) {
      fail("a tool's name must be 1 to 128 letters, digits and _-.:/, not {:?}",
           tool.name.substr(0, 128));
    }
    if (!names.insert(tool.name).second) fail("two tools are named {}", tool.name);
    if (find_invalid_utf8(tool.description) != std::string::npos) {
      fail("the description of {} is not valid UTF-8", tool.name);
    }
    bytes += std::ssize(tool.description) + std::ssize(tool.parameters);
  }
  if (bytes <= kMostToolBytes) return;
  fail({.kind = ErrorKind::kTooLarge,
        .cause = "the tools are larger than the limit of " + format_bytes(kMostToolBytes)});
}

/// Writes calls into their assistant's text, and results into a message from the user. Templates
/// without tools often insist that those two take turns, so messages in a row are joined.
std::vector<Turn> with_calls_as_text(const std::vector<Message>& messages, std::vector<Turn> turns,
                                     const ToolFormat& format) {
  std::vector<Turn> written;
  for (std::size_t i = 0; i < turns.size(); ++i) {
    const bool is_result = messages[i].role == "tool";
    const bool follows_result = i > 0 && messages[i - 1].role == "tool";
    if (!is_result && !(follows_result && messages[i].role == "user")) {
      TurnParts& parts = parts_of(written.emplace_back(std::move(turns[i])));
      if (messages[i].tool_calls.empty()) continue;
      append_text(parts, (is_empty(parts) ? "" : "\n") + format.write(messages[i].tool_calls));
      continue;
    }
    if (!follows_result) written.push_back({"user", TurnParts()});
    TurnParts& parts = parts_of(written.back());
    if (follows_result) append_text(parts, "\n");
    if (is_result) append_text(parts, "<tool_response>\n");
    for (const ChatTemplate::Part& part : parts_of(turns[i])) append(parts, part);
    if (is_result) append_text(parts, "\n</tool_response>");
  }
  return written;
}

std::string describe_tools(const ordered_json& tools, const ToolFormat& format) {
  std::string text = "# Tools\n\nYou can call these functions:\n<tools>\n";
  for (const ordered_json& tool : tools) text += tool.dump() + "\n";
  return text + "</tools>\n\nTo call one, write its name and its arguments as JSON, like this:\n" +
         format.write({{.name = "NAME", .arguments = "{...}"}});
}

}  // namespace

ToolSupport detect_tool_support(const ChatTemplate& chat_template, const Tokenizer& tokenizer) {
  const Message called{.role = "assistant", .tool_calls = {{"id", "probe", R"({"a": 1})"}}};
  for (const ToolFormat& format : {kHermesTools, kNemotronTools}) {
    if (!chat_template.mentions(format.marker)) continue;
    const TurnParts hello{{"text", MarkedText::plain("Hello")}};
    const std::vector<Turn> turns{{"user", hello}, {"assistant", hello, extras_of(called)}};
    const auto tools = ordered_json::array({json_of({"probe"})});
    try {
      const MarkedText text = chat_template.render(turns, false, {}, &tools);
      if (text.str().find(format.write(called.tool_calls)) == std::string::npos) continue;
      return {.format = format, .is_in_template = true, .is_trained = true};
    } catch (const Error&) {
      continue;  // A template that fails on a call still serves conversations that have none.
    }
  }
  return {.is_trained =
              tokenizer.added_token(kHermesTools.marker) || chat_template.mentions("tool_calls")};
}

void choose_tools(const Request& request, const ToolSupport& support, AnswerSyntax& syntax,
                  std::vector<Diagnostic>& warnings) {
  const ToolChoice& choice = request.tool_choice;
  const bool is_named = !choice.name.empty();
  if (choice.mode == ToolChoice::Mode::kNone && !is_named) return;
  in_part("tools", [&] { check_tools(request.tools); });
  std::ranges::copy_if(request.tools, std::back_inserter(syntax.tools),
                       [&](const Tool& tool) { return !is_named || tool.name == choice.name; });
  if (syntax.tools.empty() && (is_named || choice.mode == ToolChoice::Mode::kRequired)) {
    fail({.cause = is_named
                       ? fmt::format("the chosen tool {:.128} is not among the tools", choice.name)
                       : "tool_choice requires a call, and there are no tools",
          .part = "tool_choice"});
  }
  syntax.tool_format = support.format;
  syntax.tool_choice = choice;
  // Shown tools, such a model never calls one, and often describes them in place of the picture.
  if (!support.is_trained && !syntax.tools.empty() && !syntax.must_call()) {
    syntax.tools.clear();
    warnings.push_back({.cause =
                            "the model was not trained on tools, so it is not shown them unless "
                            "tool_choice is \"required\" or names one"});
  }
  // A model that has never seen a list of calls does not know when to end one.
  if (is_named || !support.is_trained) syntax.tool_choice.allows_parallel_calls = false;
}

ordered_json add_tools(const Request& request, const ToolSupport& support, bool shows_tools,
                       std::vector<Turn>& turns) {
  ordered_json tools;
  if (shows_tools) {
    in_part("tools", [&] {
      for (const Tool& tool : request.tools) tools.push_back(json_of(tool));
    });
  }
  for (std::size_t i = 0; i < turns.size(); ++i) {
    in_part(fmt::format("messages[{}]", i),
            [&] { turns[i].extras = extras_of(request.messages[i]); });
  }
  if (support.is_in_template) {
    // Templates test the content before they put a line break between it and the calls.
    for (std::size_t i = 0; i < turns.size(); ++i) {
      TurnParts& parts = parts_of(turns[i]);
      if (!request.messages[i].tool_calls.empty() && is_empty(parts)) parts.clear();
    }
    return tools;
  }

  turns = with_calls_as_text(request.messages, std::move(turns), support.format);
  // A template whose own format of calls we do not know must not write them a second time.
  for (Turn& turn : turns) {
    if (turn.extras && turn.extras->contains("tool_calls")) turn.extras = nullptr;
  }
  if (tools.is_null()) return tools;
  const std::string description = describe_tools(tools, support.format);
  if (!support.is_trained) {
    add_instruction(description, turns);
  } else if (turns.front().role == "system") {
    append_text(parts_of(turns.front()), "\n\n" + description);
  } else {
    turns.insert(turns.begin(), {"system", TurnParts{{"text", MarkedText::plain(description)}}});
  }
  return nullptr;
}

void add_instruction(std::string_view text, std::vector<Turn>& turns) {
  auto latest_first = std::views::reverse(turns);
  const auto last = std::ranges::find(latest_first, "user", &Turn::role);
  if (last != latest_first.end()) append_text(parts_of(*last), fmt::format("\n\n{}", text));
}

}  // namespace stillframe
