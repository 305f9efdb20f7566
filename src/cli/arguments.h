#pragma once

#include <functional>
#include <span>
#include <stdexcept>

#include "cli/commands.h"

namespace stillframe::cli {

/// A command line that makes no sense, whatever the files and the model are.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Runs what a command line asks for, which may be just to print its help.
using Command = std::function<void(Console&)>;

/// Throws `UsageError`.
Command parse_command_line(std::span<const char* const> argv);

}  // namespace stillframe::cli
