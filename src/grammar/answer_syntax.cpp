#include "grammar/answer_syntax.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace stillframe {

bool is_answer_marker(std::string_view text) {
  const auto is_tag_of = [&](const ToolFormat& format) {
    return text == format.marker || text == format.after.substr(format.after.find('<'));
  };
  const auto is_around = [&](const ReasoningFormat& format) {
    return text == format.start.substr(0, format.start.find('>') + 1) || text == format.end;
  };
  return is_around(kThinkTags) || is_around(kThoughtChannel) || is_tag_of(kHermesTools) ||
         is_tag_of(kNemotronTools);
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
