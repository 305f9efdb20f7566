#pragma once

#include <functional>
#include <span>

#include "cli/console.h"
#include "cli/flags/usage_error.h"

namespace stillframe::cli {

/// What a command line asks for, be it only its help.
using Command = std::function<void(Console&)>;

/// Throws `UsageError`.
Command parse_command_line(std::span<const char* const> argv);

}  // namespace stillframe::cli
