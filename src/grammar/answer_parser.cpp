#include "grammar/answer_parser.h"

#include <algorithm>
#include <utility>

#include "base/random_id.h"

namespace stillframe {
namespace {

constexpr std::string_view kBlank = " \t\r\n";

/// Where `marker` begins in `text`, whole or cut off by its end. `text.size()` if it does neither.
std::size_t find_start_of(std::string_view marker, std::string_view text) {
  if (const std::size_t at = text.find(marker); at != std::string_view::npos) return at;
  std::size_t at = text.size() - std::min(text.size(), marker.size());
  while (!marker.starts_with(text.substr(at))) ++at;
  return at;
}

}  // namespace

AnswerParser::AnswerParser(const AnswerSyntax& syntax)
    : reasoning_format_(syntax.reasoning_format), tool_marker_(syntax.tool_format.marker) {
  using enum State;
  text_state_ = syntax.tools.empty()     ? kText
                : syntax.has_free_text() ? kTextBeforeCalls
                                         : kFormStart;
  after_space_ = syntax.reasoning == AnswerSyntax::Reasoning::kOpen       ? kReasoning
                 : syntax.reasoning == AnswerSyntax::Reasoning::kOptional ? kStart
                                                                          : text_state_;
  state_ = syntax.starts_with_space() ? kSpace : after_space_;
}

AnswerParts AnswerParser::push(std::string_view text, bool is_last) {
  held_ += text;
  AnswerParts parts;
  while (advance(parts, is_last)) continue;
  return parts;
}

bool AnswerParser::advance(AnswerParts& parts, bool is_last) {
  using enum State;
  switch (state_) {
    case kSpace:
      return branch_on(" ", after_space_, after_space_, is_last);
    case kStart:
      return branch_on(reasoning_format_.start, kReasoning, text_state_, is_last);
    case kReasoning:
      if (!has_reasoned_) held_.erase(0, held_.find_first_not_of(kBlank));
      has_reasoned_ = has_reasoned_ || !held_.empty();
      return read_until(reasoning_format_.end, kAfterReasoning, parts.reasoning, is_last);
    case kAfterReasoning:
      return branch_on(reasoning_format_.after, text_state_, text_state_, is_last);
    case kFormStart:
      // If the answer is cut inside the marker, that is no text.
      return branch_on(tool_marker_, kBeforeCall, kText, /*is_last=*/false);
    case kTextBeforeCalls:
      return read_until(tool_marker_, kBeforeCall, parts.text, is_last);
    case kText:
      parts.text += std::exchange(held_, {});
      return false;
    case kBeforeCall:
      return read_name(parts);
    case kArguments:
      break;
  }
  return read_arguments(parts);
}

bool AnswerParser::branch_on(std::string_view marker, State found, State otherwise, bool is_last) {
  const bool is_found = held_.starts_with(marker);
  if (!is_found && !is_last && marker.starts_with(held_)) return false;
  if (is_found) held_.erase(0, marker.size());
  state_ = is_found ? found : otherwise;
  return true;
}

bool AnswerParser::read_until(std::string_view marker, State next, std::string& out, bool is_last) {
  const std::size_t at = find_start_of(marker, held_);
  const bool is_found = held_.size() - at >= marker.size();
  const std::string_view before = std::string_view(held_).substr(0, at);
  const std::size_t shown =
      is_last && !is_found ? held_.size() : before.find_last_not_of(kBlank) + 1;
  out += held_.substr(0, shown);
  held_.erase(0, is_found ? at + marker.size() : shown);
  if (is_found) state_ = next;
  return is_found;
}

bool AnswerParser::read_name(AnswerParts& parts) {
  const std::size_t end = held_.find(ToolFormat::kBeforeArguments);
  const std::size_t opening = held_.rfind(ToolFormat::kBeforeName, end);
  if (end == std::string::npos || opening == std::string::npos) return false;
  const std::size_t start = opening + ToolFormat::kBeforeName.size();
  parts.tool_calls.push_back({{"call_" + random_id(), held_.substr(start, end - start)}, calls_++});
  held_.erase(0, end + ToolFormat::kBeforeArguments.size());
  depth_ = 0;
  state_ = State::kArguments;
  return true;
}

bool AnswerParser::read_arguments(AnswerParts& parts) {
  // They end at the brace that closes the call.
  std::size_t length = 0;
  for (; length < held_.size(); ++length) {
    const char letter = held_[length];
    if (is_in_string_) {
      is_in_string_ = is_escaped_ || letter != '"';
      is_escaped_ = !is_escaped_ && letter == '\\';
    } else if (letter == '"') {
      is_in_string_ = true;
    } else if (letter == '{') {
      ++depth_;
    } else if (letter == '}' && --depth_ < 0) {
      state_ = State::kBeforeCall;
      break;
    }
  }
  if (length > 0) {
    if (parts.tool_calls.empty()) parts.tool_calls.push_back({{}, calls_ - 1});
    parts.tool_calls.back().arguments += held_.substr(0, length);
    held_.erase(0, length);
  }
  return state_ == State::kBeforeCall;
}

}  // namespace stillframe
