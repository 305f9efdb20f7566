#include "checkpoint/hub/settings.h"

#include <curl/curl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <regex>

#include "base/error.h"
#include "base/file.h"

namespace stillframe {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// The value of the first of these environment variables that is set and not empty.
std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

fs::path user_home() {
  if (const auto home = variable({"HOME"})) return *home;
  const passwd* account = getpwuid(getuid());
  if (account == nullptr) fail("HF_HOME: must be set, because this user has no home folder");
  return account->pw_dir;
}

/// Replaces $NAME and ${NAME} as Python's os.path.expandvars does, which leaves unset ones alone.
std::string expand_variables(std::string text) {
  const std::regex reference(R"(\$(?:(\w+)|\{([^}]*)\}))");
  std::string expanded;
  for (std::smatch match; std::regex_search(text, match, reference); text = match.suffix()) {
    const char* value = std::getenv((match.str(1) + match.str(2)).c_str());
    expanded += match.prefix().str() + (value != nullptr ? value : match.str());
  }
  return expanded + text;
}

/// Also expands "~" and $NAME, which no shell has done if a Dockerfile or a service set the value.
std::optional<fs::path> path_variable(std::initializer_list<const char*> names) {
  std::optional<std::string> value = variable(names);
  if (!value) return std::nullopt;
  if (value == "~" || value->starts_with("~/")) value->replace(0, 1, user_home().string());
  return expand_variables(*std::move(value));
}

bool is_switched_on(const char* name) {
  const std::string value = variable({name}).value_or("");
  return std::ranges::any_of(std::initializer_list{"1", "on", "yes", "true"},
                             [&](const char* yes) { return strcasecmp(value.c_str(), yes) == 0; });
}

/// TRANSFORMERS_OFFLINE is the older name, and counts only if HF_HUB_OFFLINE is unset.
std::optional<std::string> find_offline_variable() {
  const char* name = variable({"HF_HUB_OFFLINE"}) ? "HF_HUB_OFFLINE" : "TRANSFORMERS_OFFLINE";
  return is_switched_on(name) ? std::optional<std::string>(name) : std::nullopt;
}

std::chrono::seconds timeout(const char* name, std::chrono::seconds fallback) {
  const auto text = variable({name});
  if (!text) return fallback;
  std::int64_t seconds = 0;
  const char* end = text->data() + text->size();
  if (std::from_chars(text->data(), end, seconds).ptr != end || seconds < 1) {
    fail("{}: must be a whole number of seconds above 0, not {:?}", name, *text);
  }
  // A huge number means "never", and libcurl refuses one above about 24 days.
  return std::min<std::chrono::seconds>(std::chrono::seconds(seconds), 24h);
}

fs::path hub_home() {
  if (const auto home = path_variable({"HF_HOME"})) return *home;
  if (const auto caches = path_variable({"XDG_CACHE_HOME"})) return *caches / "huggingface";
  return user_home() / ".cache" / "huggingface";
}

std::string read_endpoint() {
  std::string endpoint = variable({"HF_ENDPOINT"}).value_or("https://huggingface.co");
  if (!endpoint.starts_with("https://") && !endpoint.starts_with("http://")) {
    fail("HF_ENDPOINT: must start with https:// or http://, not {:?}", endpoint);
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return endpoint;
}

std::string read_token(const fs::path& home) {
  std::string token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}).value_or("");
  const fs::path file = path_variable({"HF_TOKEN_PATH"}).value_or(home / "token");
  // In a shared cache the token file may be unreadable, which must not stop a public model.
  if (token.empty() && access(file.c_str(), R_OK) == 0) token = read_file(file);
  // Editors add line breaks and byte-order marks. A token itself is visible ASCII.
  std::erase_if(token, [](unsigned char c) { return c <= ' ' || c > '~'; });
  return token;
}

/// The wheel's curl runs on any distribution, so it knows no place for the certificates.
std::string system_bundle() {
  if (curl_version_info(CURLVERSION_NOW)->cainfo != nullptr) return "";
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return "";
}

}  // namespace

CertificateAuthorities authorities_from_environment() {
  return {.bundle = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"})
                        .value_or(system_bundle()),
          .folder = variable({"SSL_CERT_DIR"}).value_or("")};
}

HubSettings HubSettings::from_environment() {
  const fs::path home = hub_home();
  const bool withholds_token = is_switched_on("HF_HUB_DISABLE_IMPLICIT_TOKEN");
  return {.endpoint = read_endpoint(),
          .cache = path_variable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}).value_or(home / "hub"),
          .token = withholds_token ? "" : read_token(home),
          .withholds_token = withholds_token,
          .authorities = authorities_from_environment(),
          .offline_variable = find_offline_variable(),
          .lookup_timeout = timeout("HF_HUB_ETAG_TIMEOUT", 10s),
          .stall_timeout = timeout("HF_HUB_DOWNLOAD_TIMEOUT", 30s)};
}

}  // namespace stillframe
