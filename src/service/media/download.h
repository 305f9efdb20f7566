#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include "service/media/address_rules.h"

namespace stillframe::service {

struct DownloadOptions {
  const AddressRules& rules;
  std::chrono::seconds timeout;  ///< For the whole download, with its redirects.
  std::stop_token stop;
  /// Takes the body's stated size, or what has arrived if that is more. It may throw to refuse.
  std::function<void(std::int64_t bytes)> check_size;
  /// Takes the size so far, before that much is stored. It may throw to refuse.
  std::function<void(std::int64_t bytes)> make_room;
};

/// Returns the body at an http or https URL. It follows a few redirects, and uses no proxy, which
/// would reach addresses that the rules never saw.
std::string download(std::string url, const DownloadOptions& options);

}  // namespace stillframe::service
