#pragma once

#include <string>

namespace stillframe {

/// A function that the model may ask its caller to run.
struct Tool {
  std::string name;
  std::string description{};
  std::string parameters{};  ///< A JSON schema of an object. Empty if it takes none.
  /// Arguments always follow `parameters`, with one exception. If a tool is not strict, the choice
  /// is `kAuto`, and its schema cannot be enforced, it gets any object, and there is a warning.
  bool strict = false;
};

struct ToolChoice {
  enum class Mode {
    kAuto,      ///< The model answers, calls tools, or does both.
    kNone,      ///< The model is not told of the tools.
    kRequired,  ///< It calls at least one.
  };

  Mode mode = Mode::kAuto;
  std::string name{};  ///< If set, the answer is one call of this tool, whatever the mode.
  bool allows_parallel_calls = true;
};

struct ToolCall {
  std::string id{};
  std::string name{};
  std::string arguments{};  ///< A JSON object, unless the answer was cut short inside it.
};

/// A piece of a tool call. The first has its id and its name, and each adds to its arguments.
struct ToolCallDelta : ToolCall {
  int index = 0;  ///< Which of the answer's calls it belongs to.
};

}  // namespace stillframe
