#pragma once

#include <fmt/format.h>

#include <source_location>
#include <string_view>
#include <utility>

#include "stillframe/error.h"

namespace stillframe {

/// Refuses bad input with an `Error`. An option is named only in `option` and in `remedies`, never
/// in the cause, so that each interface can spell it its own way.
[[noreturn]] void fail(Diagnostic diagnostic);

/// The short form, for a message that names no option. It starts with the file at fault, if any.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
  fail(Diagnostic{.cause = fmt::format(message, std::forward<Args>(args)...)});
}

/// Refuses an option's value: `fail_option("fps", "must be above 0, not {}", fps)`.
template <class... Args>
[[noreturn]] void fail_option(std::string_view option, fmt::format_string<Args...> cause,
                              Args&&... args) {
  fail(Diagnostic{.option = std::string(option),
                  .cause = fmt::format(cause, std::forward<Args>(args)...)});
}

/// The same diagnostic with `subject` in front of its text, and all of its parts kept.
Diagnostic about(std::string_view subject, Diagnostic diagnostic);

/// Throws `error` again with this part of the request at fault, unless it already names a part.
[[noreturn]] void fail_in_part(std::string_view part, const Error& error);

[[noreturn]] void report_bug(std::string_view expectation, std::source_location where);

/// Guards against our own bugs, in every build. Input is checked with `fail`.
inline void expect(bool holds, std::string_view expectation,
                   std::source_location where = std::source_location::current()) {
  if (!holds) report_bug(expectation, where);
}

}  // namespace stillframe
