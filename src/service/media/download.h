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
  std::chrono::seconds timeout;  ///< For all of it.
  std::stop_token stop;
  /// Hears how large the body is said to be, or has become. May throw.
  std::function<void(std::int64_t bytes)> check_size;
  /// Hears how much has arrived, before that much is held. May throw.
  std::function<void(std::int64_t bytes)> make_room;
};

/// The body at an http or https URL. It follows a few redirects, and uses no proxy, which would
/// reach addresses that the rules never saw.
std::string download(std::string url, const DownloadOptions& options);

}  // namespace stillframe::service
