#pragma once

// Errors and warnings are data, because one option has a different name in each interface: the
// command's --num-frames is a request's media_io_kwargs.video.num_frames. The library names an
// option by its canonical name (see docs/reference.md), and each interface spells it for its users.

#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stillframe {

enum class ErrorKind {
  kInvalid,        ///< A bad file, option or request.
  kNotFound,       ///< The request names a model that is not served.
  kForbidden,      ///< The engine's own options rule the request out.
  kTooLarge,       ///< The input is over a limit on its size or count.
  kContextLength,  ///< The prompt leaves no room for an answer.
  kOutOfMemory,    ///< The model or the request would not fit in memory even alone.
  kBusy,           ///< Other requests hold what this one needs, so a retry may succeed.
  kUnavailable,    ///< Media could not be fetched, so nothing is known about its content.
  kCancelled,
  kInternal,  ///< The model or the device failed, and the request is not at fault.
};

/// Turns an option's canonical name, such as "max_model_len", into what a user would type.
using Spelling = std::string (*)(std::string_view option);

inline std::string canonical_spelling(std::string_view option) { return std::string(option); }

/// One thing that the user could do, read in order: {"raise", "max_model_len", "(up to 8192)"}.
struct Remedy {
  std::string action;
  std::string option{};
  std::string detail{};

  bool operator==(const Remedy&) const = default;
};

/// The parts of an error or a warning. Only the cause is always there.
struct Diagnostic {
  ErrorKind kind = ErrorKind::kInvalid;
  std::string subject{};  ///< The file, model or media item that it is about.
  /// The option at fault. The cause then continues the sentence: "must be above 0, not -1".
  std::string option{};
  std::string cause{};
  std::vector<Remedy> remedies{};  ///< Any one of them would help.
  /// Where the fault is in the request, such as "messages[0].content[1]". `text` leaves it out.
  std::string part{};

  /// One line: "subject: option cause; remedy, or remedy".
  std::string text(Spelling spelling = canonical_spelling) const;

  bool operator==(const Diagnostic&) const = default;
};

/// "lower --num-frames, or raise --media-memory or --max-memory". Empty if there are no remedies.
std::string text_of(std::span<const Remedy> remedies, Spelling spelling);
/// The text of each.
std::vector<std::string> text_of(std::span<const Diagnostic> diagnostics, Spelling spelling);

/// A refusal of what was asked for: a file, a model, an option or a prompt. `what()` is the
/// diagnostic's text with canonical option names. The object that threw it stays usable.
class Error : public std::runtime_error {
 public:
  explicit Error(Diagnostic diagnostic);
  explicit Error(const std::string& cause) : Error(Diagnostic{.cause = cause}) {}

  ErrorKind kind() const { return diagnostic_->kind; }
  const Diagnostic& diagnostic() const { return *diagnostic_; }

 private:
  std::shared_ptr<const Diagnostic> diagnostic_;  // Shared, so that a copy cannot throw.
};

}  // namespace stillframe
