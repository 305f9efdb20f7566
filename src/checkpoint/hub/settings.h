#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

#include "checkpoint/hub/http.h"

namespace stillframe {

/// Where the hub and its cache are, and how to talk to it.
struct HubSettings {
  std::string endpoint;  ///< With no slash at the end.
  std::filesystem::path cache;
  std::string token;             ///< Empty for anonymous access.
  bool withholds_token = false;  ///< The user asked for anonymous access.
  CertificateAuthorities authorities;
  std::optional<std::string> offline_variable;  ///< The variable that forbids requests, if any.
  std::chrono::seconds lookup_timeout{};        ///< For a whole request that has no body.
  std::chrono::seconds stall_timeout{};         ///< For a download during which nothing arrives.

  /// Reads the variables that the Python tools read, so that both find the same cache and login.
  static HubSettings from_environment();
};

/// By the variables that Python's HTTP clients read.
CertificateAuthorities authorities_from_environment();

}  // namespace stillframe
