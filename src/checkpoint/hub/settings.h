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
  /// The name of the variable that turned on offline mode, if any.
  std::optional<std::string> offline_variable;
  std::chrono::seconds lookup_timeout{};  ///< For a whole HEAD request.
  std::chrono::seconds stall_timeout{};   ///< How long a download may receive nothing.

  /// Reads HF_HOME, HF_TOKEN and the rest as huggingface_hub does, to share its cache and login.
  static HubSettings from_environment();
};

/// Reads SSL_CERT_FILE and the other variables that Python's HTTP clients use.
CertificateAuthorities authorities_from_environment();

}  // namespace stillframe
