#pragma once

// How a prompt tells a model of its tools, of its earlier calls and of their results.

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "grammar/answer_syntax.h"
#include "stillframe/request.h"
#include "text/chat_template.h"
#include "text/tokenizer.h"

namespace stillframe {

struct ToolSupport {
  ToolFormat format = kHermesTools;
  bool is_in_template = false;  ///< If not, we write the tools into the messages ourselves.
  /// Qwen2.5-VL was, and has tokens for tools, though its template knows nothing of them.
  bool is_trained = false;
};

/// Finds the format in which the template writes a call.
ToolSupport detect_tool_support(const ChatTemplate& chat_template, const Tokenizer& tokenizer);

/// Checks the request's tools and its choice, and fills in those that the answer may call.
void choose_tools(const Request& request, const ToolSupport& support, AnswerSyntax& syntax,
                  std::vector<Diagnostic>& warnings);

/// Adds the tools, and the messages' calls and results, to `turns`, which has one entry for each of
/// the request's messages. Returns the template's `tools` variable, or null.
nlohmann::ordered_json add_tools(const Request& request, const ToolSupport& support,
                                 bool shows_tools, std::vector<ChatTemplate::Message>& turns);

/// Adds a paragraph to the end of the last message from the user. Whatever comes before it, such as
/// a video, can then still be found in the prefix cache.
void add_instruction(std::string_view text, std::vector<ChatTemplate::Message>& turns);

}  // namespace stillframe
