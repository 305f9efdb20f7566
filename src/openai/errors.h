#pragma once

#include <string>
#include <string_view>

#include "stillframe/error.h"

namespace stillframe::openai {

enum Status {
  kOk = 200,
  kBadRequest = 400,
  kUnauthorized = 401,
  kForbidden = 403,
  kNotFound = 404,
  kMethodNotAllowed = 405,
  kTooLarge = 413,
  kUnsupportedMediaType = 415,
  kTooManyRequests = 429,
  kInternalError = 500,
  kUnavailable = 503,
};

Status status_of(ErrorKind kind);

/// The diagnostic's text for an API client, with its middle cut out if it is very long.
std::string message_of(const Diagnostic& diagnostic);

/// {"error": {"message", "type", "param", "code"}}. `param` is the part or field at fault, or null.
std::string error_json(int status, const Diagnostic& diagnostic);
/// For a refusal in which no field is at fault.
std::string error_json(int status, std::string_view message);

}  // namespace stillframe::openai
