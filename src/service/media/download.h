#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "service/media/address_rules.h"

namespace stillframe::service {

struct DownloadOptions {
  /// Null for the local user's own URL, which may lead anywhere, and through their proxy.
  const AddressRules* rules;
  /// For the whole download, with its redirects. Without it, only a minute of silence ends one.
  std::optional<std::chrono::seconds> timeout;
  std::stop_token stop;
  /// Takes each piece of the body, with the body's stated size, or what has arrived if that is
  /// more. It may throw to refuse. The offset returns to 0 if the download starts over.
  std::function<void(std::int64_t offset, std::string_view bytes, std::int64_t size)> receive;
};

/// Fetches an http or https URL, and follows a few redirects. Under rules it uses no proxy, which
/// would reach addresses that they never saw.
void download(std::string url, const DownloadOptions& options);

}  // namespace stillframe::service
