#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "grammar/answer_syntax.h"

namespace stillframe {

/// What some generated text adds to each part of an answer.
struct AnswerParts {
  std::string reasoning{};
  std::string text{};
  std::vector<ToolCallDelta> tool_calls{};
};

/// Takes an answer apart as it is generated: vLLM's reasoning parser and tool parser in one. The
/// parts do not depend on how the text is cut, since whatever may be the start of a marker is held
/// back. It trusts tool calls to be well formed, as the grammar makes them.
class AnswerParser {
 public:
  explicit AnswerParser(const AnswerSyntax& syntax);

  /// With `is_last`, nothing is held back.
  AnswerParts push(std::string_view text, bool is_last);

  bool has_tool_calls() const { return calls_ > 0; }

 private:
  enum class State {
    kSpace,
    kStart,  // Reasoning may open.
    kReasoning,
    kAfterReasoning,
    kFormStart,  // Either a structured text or the calls begin here.
    kTextBeforeCalls,
    kText,
    kBeforeCall,
    kArguments,
  };

  /// Consumes the start of `held_`. Returns whether the state has changed, so that more may follow.
  bool advance(AnswerParts& parts, bool is_last);
  /// Enters `found` after `marker` if `held_` begins with it, or else `otherwise`.
  bool branch_on(std::string_view marker, State found, State otherwise, bool is_last);
  /// Moves the text before `marker` to `out`, less the white space at its end, and enters `next`.
  bool read_until(std::string_view marker, State next, std::string& out, bool is_last);
  bool read_name(AnswerParts& parts);
  bool read_arguments(AnswerParts& parts);

  ReasoningFormat reasoning_format_;
  std::string_view tool_marker_;
  State after_space_;
  State text_state_;
  State state_;
  std::string held_;
  bool has_reasoned_ = false;
  int calls_ = 0;
  // Within the arguments:
  int depth_ = 0;
  bool is_in_string_ = false;
  bool is_escaped_ = false;
};

}  // namespace stillframe
