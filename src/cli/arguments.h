#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <variant>

#include "cli/commands.h"

namespace stillframe::cli {

/// A command line that makes no sense, whatever the files and the model are.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What --help or --version asked for.
struct Information {
  std::string text;
};

using Command = std::variant<Information, AskArguments, InspectArguments>;

Command parse_command_line(std::span<const char* const> argv);

}  // namespace stillframe::cli
