#include "openai/errors.h"

#include "openai/json.h"
#include "options/spelling.h"

namespace stillframe::openai {
namespace {

std::string_view type_of(int status) {
  switch (status) {
    case kUnauthorized:
      return "AuthenticationError";
    case kForbidden:
      return "PermissionDeniedError";
    case kNotFound:
      return "NotFoundError";
    case kTooManyRequests:
      return "RateLimitError";
    case kInternalError:
      return "InternalServerError";
    case kUnavailable:
      return "ServiceUnavailableError";
    default:
      return "BadRequestError";
  }
}

/// An error may quote a key or a name from the request, which can be as long as the body.
std::string abridged(const std::string& text) {
  constexpr std::size_t kEnds = 1000;
  if (text.size() <= 2 * kEnds) return text;
  return text.substr(0, kEnds) + "..." + text.substr(text.size() - kEnds);
}

Json param_of(const Diagnostic& diagnostic) {
  if (!diagnostic.part.empty()) return abridged(diagnostic.part);
  const std::optional<std::string> field = options::field_of(diagnostic.option);
  return field ? Json(*field) : Json();
}

}  // namespace

Status status_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::kNotFound:
      return kNotFound;
    case ErrorKind::kBusy:
      return kTooManyRequests;
    case ErrorKind::kCancelled:
      return kUnavailable;
    case ErrorKind::kInternal:
      return kInternalError;
    default:
      return kBadRequest;  // Clients do not retry this status, and a retry would fail again.
  }
}

std::string message_of(const Diagnostic& diagnostic) {
  return abridged(diagnostic.text(options::spell_as_field));
}

std::string error_json(int status, const Diagnostic& diagnostic) {
  return dump({{"error",
                {{"message", message_of(diagnostic)},
                 {"type", type_of(status)},
                 {"param", param_of(diagnostic)},
                 {"code", status}}}});
}

std::string error_json(int status, std::string_view message) {
  return error_json(status, Diagnostic{.cause = std::string(message)});
}

}  // namespace stillframe::openai
