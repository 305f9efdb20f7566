#pragma once

// grammar/ is constrained decoding. An `AnswerSyntax` says which parts an answer may have:
//
//     [<think> reasoning </think>]  [text]  [tool calls]
//
// `GrammarCompiler` turns that into masks of the tokens that may come next, with XGrammar, and
// `AnswerParser` takes the generated text apart again.

#include <string>
#include <string_view>
#include <vector>

#include "stillframe/completion.h"
#include "stillframe/tools.h"

namespace stillframe {

/// What a family of models writes around its reasoning.
struct ReasoningFormat {
  std::string_view start;
  std::string_view end;
  std::string_view after;  ///< Between the end and the answer.
};

inline constexpr ReasoningFormat kThinkTags{"<think>", "</think>", "\n\n"};
/// Gemma 4's.
inline constexpr ReasoningFormat kThoughtChannel{"<|channel>thought", "<channel|>", ""};

/// How a family of models writes tool calls. Each call is {"name": "...", "arguments": {...}}, and
/// families differ in what surrounds them.
struct ToolFormat {
  std::string_view marker;  ///< Where the text ends and the calls begin.
  std::string_view before;  ///< Between the marker and the first call.
  std::string_view between;
  std::string_view after;

  static constexpr std::string_view kBeforeName = R"({"name": ")";
  static constexpr std::string_view kBeforeArguments = R"(", "arguments": )";

  std::string write(const std::vector<ToolCall>& calls) const;
};

/// Qwen's, which began with the Hermes models. A model that has no format is taught this one.
inline constexpr ToolFormat kHermesTools{"<tool_call>", "\n", "\n</tool_call>\n<tool_call>\n",
                                         "\n</tool_call>"};
inline constexpr ToolFormat kNemotronTools{"<TOOLCALL>", "[", ", ", "]</TOOLCALL>"};

/// Whether a token's text is one of the tags above. Such a token is part of an answer even if the
/// tokenizer calls it special.
bool is_answer_marker(std::string_view text);

struct AnswerSyntax {
  enum class Reasoning {
    kNone,
    kOptional,  ///< The answer may begin with a <think> block.
    kOpen,      ///< The prompt ends inside one.
  };

  Reasoning reasoning = Reasoning::kNone;
  ReasoningFormat reasoning_format = kThinkTags;
  /// After "Assistant:", a model expects a space. Forcing it to go without one would distort its
  /// choice of the first word, so a constrained answer begins with a space, which is not returned.
  bool follows_colon = false;
  StructuredOutputs text{};

  std::vector<Tool> tools{};  ///< Those that may be called.
  ToolChoice tool_choice{};
  ToolFormat tool_format = kHermesTools;

  bool must_call() const {
    return !tools.empty() &&
           (tool_choice.mode == ToolChoice::Mode::kRequired || !tool_choice.name.empty());
  }
  bool has_free_text() const { return text.empty() && !must_call(); }
  bool needs_grammar() const { return !text.empty() || !tools.empty(); }
  bool starts_with_space() const { return follows_colon && !has_free_text(); }
};

}  // namespace stillframe
