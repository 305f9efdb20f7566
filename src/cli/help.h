#pragma once

// The texts that are generated from the table of options: --help, and docs/reference.md.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "options/option.h"

namespace stillframe::cli {

struct CommandInfo {
  std::string_view name;
  options::Door door;
  std::string_view words;  ///< What it takes beside flags: "[FILE...] QUESTION".
  std::string_view purpose;
  std::string_view examples;  ///< Whole lines, each with its line break.
};

std::span<const CommandInfo> all_commands();
/// The long flags that a command takes.
std::vector<std::string> flags_of(options::Door door);

/// What `stillframe --help` prints.
std::string overview();
std::string help_of(const CommandInfo& command);
/// All flags, request fields and Python keywords, in Markdown.
std::string reference();

}  // namespace stillframe::cli
