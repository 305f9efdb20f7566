#pragma once

#include <string>

namespace stillframe::cli {

/// What `--version` prints: all that a bug report needs to say of this build and this machine.
std::string version_report();

}  // namespace stillframe::cli
