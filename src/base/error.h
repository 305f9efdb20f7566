#pragma once

#include <fmt/core.h>

#include <source_location>
#include <string_view>
#include <utility>

#include "stillframe/error.h"

namespace stillframe {

/// Refuses bad input. The message is one line that starts with the file or flag at fault.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(fmt::format(message, std::forward<Args>(args)...));
}

[[noreturn]] void report_bug(std::string_view expectation, std::source_location where);

/// Guards against our own bugs, in every build. Input is checked with `fail`.
inline void expect(bool holds, std::string_view expectation,
                   std::source_location where = std::source_location::current()) {
  if (!holds) report_bug(expectation, where);
}

}  // namespace stillframe
