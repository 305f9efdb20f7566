#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http.h"

namespace stillframe::server {

/// Who may call the server: API keys, and the rules for browsers (CORS).
struct Access {
  std::vector<std::string> api_keys{};  ///< If it is empty, no key is needed.
  bool public_metrics = false;
  std::vector<std::string> origins{};  ///< Other sites whose pages may call; "*" allows all.
  bool is_local = false;               ///< Whether only this machine can connect.

  /// Detects DNS rebinding: any site can point its own name at this machine, and the browser then
  /// treats that site's page as ours.
  bool could_be_rebound(const http::Request& request) const;
  /// The key that a request came with, or nothing if it needs one and lacks a valid one. On a
  /// server without keys, every request has the empty key.
  std::optional<std::string> key_of(const http::Request& request) const;
  /// The CORS headers that let the calling page read the reply. Empty unless it is in `origins`.
  http::Headers cross_origin_headers(const http::Request& request) const;
};

/// Detects cross-site request forgery. A browser posts a form or plain text to any site, but it
/// posts JSON only after a CORS preflight.
bool could_be_forged(const http::Request& request);

}  // namespace stillframe::server
