#include "grammar/answer_syntax.h"

#include <fmt/format.h>

namespace stillframe {

bool is_answer_marker(std::string_view text) {
  return text == kReasoningStart || text == kReasoningEnd || text == kHermesTools.marker ||
         text == "</tool_call>" || text == kNemotronTools.marker || text == "</TOOLCALL>";
}

std::string ToolFormat::write(const std::vector<ToolCall>& calls) const {
  std::vector<std::string> texts;
  texts.reserve(calls.size());
  for (const ToolCall& call : calls) {
    texts.push_back(fmt::format("{}{}{}{}}}", kBeforeName, call.name, kBeforeArguments,
                                call.arguments.empty() ? "{}" : call.arguments));
  }
  return fmt::format("{}{}{}{}", marker, before, fmt::join(texts, between), after);
}

}  // namespace stillframe
