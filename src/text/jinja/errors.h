#pragma once

#include <string_view>

#include "base/error.h"

namespace stillframe::jinja {

/// `origin` names the template. `line` is a line of the template, not of a JSON file that holds it.
[[noreturn]] inline void fail_at(std::string_view origin, int line, std::string_view cause) {
  fail("{}: template line {}: {}", origin, line, cause);
}

}  // namespace stillframe::jinja
