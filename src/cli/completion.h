#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::cli {

/// The script that makes a shell complete commands, flags and their choices. Nothing unless the
/// shell is bash, zsh or fish.
std::optional<std::string> completion_script(std::string_view shell);

}  // namespace stillframe::cli
