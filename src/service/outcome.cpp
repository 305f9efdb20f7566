#include "service/outcome.h"

#include <algorithm>
#include <cctype>

#include "openai/errors.h"
#include "openai/json.h"

namespace stillframe::service {

Outcome refusal(int status, std::string id, const Diagnostic& diagnostic) {
  // A client that is still there to read this was cancelled by the server's shutdown.
  const int told = status == kClientLeft ? openai::kUnavailable : status;
  return {.status = status,
          .id = std::move(id),
          .body = openai::error_json(told, diagnostic),
          .summary = "error=" + openai::dump(openai::message_of(diagnostic)),
          .error = diagnostic.kind};
}

bool is_usable_id(std::string_view id) {
  constexpr std::size_t kLongest = 128;
  return !id.empty() && id.size() <= kLongest && std::ranges::all_of(id, [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.' || letter == ':';
  });
}

}  // namespace stillframe::service
