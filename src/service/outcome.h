#pragma once

#include <optional>
#include <string>
#include <vector>

#include "stillframe/error.h"

namespace stillframe::service {

/// The status that nginx logs for a client that has left. It is never sent.
inline constexpr int kClientLeft = 499;

/// How an API request ended.
struct Outcome {
  int status;  ///< As in HTTP.
  std::string id;
  std::string body{};     ///< JSON. Empty if the response was streamed.
  std::string summary{};  ///< For a log: the counts and the stage times, or the error.
  std::vector<std::string> warnings{};
  std::optional<ErrorKind> error{};
};

Outcome refusal(int status, std::string id, const Diagnostic& diagnostic);

/// Whether a client's own id for a request is safe to repeat in a header and a log.
bool is_usable_id(std::string_view id);

}  // namespace stillframe::service
