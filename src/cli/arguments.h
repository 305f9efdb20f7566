#pragma once

#include <functional>
#include <span>

#include "cli/commands.h"
#include "cli/flags/usage_error.h"

namespace stillframe::cli {

/// Runs what a command line asks for, which may be just to print its help.
using Command = std::function<void(Console&)>;

/// Throws `UsageError`.
Command parse_command_line(std::span<const char* const> argv);

}  // namespace stillframe::cli
