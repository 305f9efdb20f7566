#pragma once

#include <string_view>

#include "base/error.h"

namespace stillframe::jinja {

/// How deep blocks, expressions and values may nest. All three are walked by recursion.
constexpr int kMaxDepth = 128;

/// `origin` names the template. `line` counts within it, even if it is a string in a JSON file.
[[noreturn]] inline void fail_at(std::string_view origin, int line, std::string_view cause) {
  fail("{}: template line {}: {}", origin, line, cause);
}

}  // namespace stillframe::jinja
