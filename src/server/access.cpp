#include "server/access.h"

#include <strings.h>

#include <algorithm>

#include "base/digest.h"
#include "net/address_rules.h"

namespace stillframe::server {
namespace {

bool starts_in_any_case(const std::string& text, std::string_view start) {
  return strncasecmp(text.c_str(), start.data(), start.size()) == 0;
}

Digest digest_of(std::string_view key) { return Hasher().add_text(key).finish(); }

}  // namespace

std::optional<std::string> Access::key_of(const http::Request& request) const {
  if (api_keys.empty()) return "";
  constexpr std::string_view kScheme = "Bearer ";
  const std::string authorization = request.header("authorization");
  if (!starts_in_any_case(authorization, kScheme)) return std::nullopt;
  // Digests are compared, so that the time of a comparison reveals nothing about a key.
  const auto key =
      std::ranges::find(api_keys, digest_of(authorization.substr(kScheme.size())), digest_of);
  return key == api_keys.end() ? std::nullopt : std::optional(*key);
}

bool Access::could_be_rebound(const http::Request& request) const {
  if (!is_local || !api_keys.empty() || request.header("origin").empty() ||
      !cross_origin_headers(request).empty()) {
    return false;
  }
  const std::string host = request.header("host");
  const std::string name = host.substr(0, host.find(':'));
  return name != "localhost" && !name.starts_with('[') && !net::parse_address(name);
}

http::Headers Access::cross_origin_headers(const http::Request& request) const {
  const std::string origin = request.header("origin");
  const auto listed = std::ranges::find_if(
      origins, [&](const std::string& allowed) { return allowed == origin || allowed == "*"; });
  if (origin.empty() || listed == origins.end()) return {};
  return {{"Access-Control-Allow-Origin", *listed},
          {"Access-Control-Allow-Headers", "*, Authorization"},
          {"Access-Control-Expose-Headers", "Retry-After, X-Request-Id"},
          {"Vary", "Origin"}};
}

bool could_be_forged(const http::Request& request) {
  return !request.header("origin").empty() &&
         !starts_in_any_case(request.header("content-type"), "application/json");
}

}  // namespace stillframe::server
