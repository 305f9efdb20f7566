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

/// A refusal that is not just a bad request.
class StatusError : public Error {
 public:
  StatusError(Status status, const std::string& message) : Error(message), status_(status) {}

  Status status() const { return status_; }

 private:
  Status status_;
};

/// {"error": {"message", "type", "param", "code"}}
std::string error_json(int status, std::string_view message);

/// The engine's advice names flags. This names the request's fields in their place.
std::string with_field_names(std::string advice);

}  // namespace stillframe::openai
