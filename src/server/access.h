#pragma once

#include <optional>
#include <string>
#include <vector>

#include "server/http.h"

namespace stillframe::server {

/// Who may ask.
struct Access {
  std::vector<std::string> api_keys{};  ///< With none, anyone.
  bool public_metrics = false;
  std::vector<std::string> origins{};  ///< Of other sites whose pages may call; "*" for all.
  bool is_local = false;               ///< Whether only this machine can connect.

  /// Any site can make its own name lead to this machine, and its page then passes for ours.
  bool could_be_rebound(const http::Request& request) const;
  /// The key that a request came with, or nothing if it needs one and lacks a valid one. On a
  /// server without keys, every request has the empty key.
  std::optional<std::string> key_of(const http::Request& request) const;
  /// What lets the page that sent a request read its reply. Empty unless that is one of `origins`.
  http::Headers cross_origin_headers(const http::Request& request) const;
};

/// A browser sends a form or plain text to any site without asking it first. JSON it does not.
bool could_be_forged(const http::Request& request);

}  // namespace stillframe::server
