#include "base/error.h"

#include <stdexcept>

namespace stillframe {

std::string Diagnostic::text(Spelling spelling) const {
  std::string line = subject.empty() ? "" : subject + ": ";
  if (!option.empty()) line += spelling(option) + " ";
  line += cause;
  if (!remedies.empty()) line += "; " + text_of(remedies, spelling);
  return line;
}

std::string text_of(std::span<const Remedy> remedies, Spelling spelling) {
  std::string line;
  const Remedy* previous = nullptr;
  for (const Remedy& remedy : remedies) {
    // "raise A or B" reads better than "raise A, or raise B".
    const bool shares_action =
        previous && previous->action == remedy.action && previous->detail.empty();
    line += shares_action ? " or" : (previous ? ", or " : "") + remedy.action;
    if (!remedy.option.empty()) line += " " + spelling(remedy.option);
    if (!remedy.detail.empty()) line += " " + remedy.detail;
    previous = &remedy;
  }
  return line;
}

std::vector<std::string> text_of(std::span<const Diagnostic> diagnostics, Spelling spelling) {
  std::vector<std::string> lines;
  for (const Diagnostic& diagnostic : diagnostics) lines.push_back(diagnostic.text(spelling));
  return lines;
}

Error::Error(Diagnostic diagnostic)
    : std::runtime_error(diagnostic.text()),
      diagnostic_(std::make_shared<const Diagnostic>(std::move(diagnostic))) {}

void fail(Diagnostic diagnostic) { throw Error(std::move(diagnostic)); }

Diagnostic about(std::string_view subject, Diagnostic diagnostic) {
  diagnostic.subject =
      fmt::format("{}{}{}", subject, diagnostic.subject.empty() ? "" : ": ", diagnostic.subject);
  return diagnostic;
}

void fail_in_part(std::string_view part, const Error& error) {
  Diagnostic diagnostic = error.diagnostic();
  if (diagnostic.part.empty() && diagnostic.kind != ErrorKind::kInternal) diagnostic.part = part;
  fail(std::move(diagnostic));
}

void report_bug(std::string_view expectation, std::source_location where) {
  throw std::logic_error(fmt::format("internal error at {}:{}: expected {}", where.file_name(),
                                     where.line(), expectation));
}

}  // namespace stillframe
