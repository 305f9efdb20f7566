#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "options/option.h"

namespace stillframe::cli {

/// What follows a command's name.
struct CommandLine {
  /// Each flag's value under its option's canonical name, ready for `options::configure`.
  nlohmann::json flags = nlohmann::json::object();
  std::vector<std::string> words{};  ///< The files, the question or the model.
  bool ends_literally = false;       ///< Whether the last word came after "--".
  bool asks_for_help = false;
};

/// Takes flags as vLLM does: with dashes or underscores, with the value after a space or an "=",
/// and with dotted keys into a JSON value. If a flag is repeated, the last value holds.
CommandLine split_command_line(std::span<const char* const> arguments, options::Door door);

}  // namespace stillframe::cli
