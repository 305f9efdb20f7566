#pragma once

#include <string_view>

#include "base/error.h"

namespace stillframe::jinja {

/// `origin` names the template. `line` counts within it, even if it is a string in a JSON file.
[[noreturn]] inline void fail_at(std::string_view origin, int line, std::string_view cause) {
  fail("{}: template line {}: {}", origin, line, cause);
}

}  // namespace stillframe::jinja
