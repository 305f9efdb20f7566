#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "net/address_rules.h"

namespace stillframe::net {

struct DownloadOptions {
  /// Null for the local user's own URL, which may lead anywhere, and through their proxy.
  const AddressRules* rules;
  /// For the whole download, with its redirects. Without it, only a minute of silence ends one.
  std::optional<std::chrono::seconds> timeout;
  std::stop_token stop;
  /// Takes each piece of the body, with the body's stated size, or what has arrived if that is
  /// more. It may throw to refuse. The offset returns to 0 if the download starts over.
  std::function<void(std::int64_t offset, std::string_view bytes, std::int64_t size)> receive;
  std::string range{};  ///< The bytes to ask for, such as "0-99". By default, all.
  /// Whether a password in the URL may be used for Digest authentication, which most cameras ask
  /// for. That takes one request more.
  bool allows_digest = false;
};

/// Fetches an http or https URL, and follows a few redirects. Under rules it uses no proxy, which
/// would reach addresses that they never saw.
/// Returns the URL that the body came from.
std::string download(std::string url, const DownloadOptions& options);

/// Posts JSON to the local user's own URL, and returns the reply's HTTP status. It follows no
/// redirect, since the body is not for others. Fails if there is no reply.
int post_json(const std::string& url, const std::string& body, std::chrono::seconds timeout,
              std::stop_token stop);

}  // namespace stillframe::net
