#include "net/url.h"

#include <cctype>

#include "checkpoint/hub/curl.h"

namespace stillframe::net {
namespace {

std::optional<std::string> part_of(const std::string& url, CURLUPart part, unsigned flags) {
  const Curl<CURLU> parsed = own_curl(curl_url());
  char* text = nullptr;
  if (url.find('\0') != std::string::npos ||
      curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_ALLOW_SPACE) != CURLUE_OK ||
      curl_url_get(parsed.get(), part, &text, flags) != CURLUE_OK) {
    return std::nullopt;
  }
  return own_curl(text).get();
}

}  // namespace

std::string scheme_of(std::string_view url) {
  std::string scheme;
  for (const unsigned char letter : url.substr(0, 16)) {
    if (letter == ':') return scheme;
    if (!std::isalnum(letter)) break;
    scheme += static_cast<char>(std::tolower(letter));
  }
  return {};
}

bool is_url(std::string_view word) {
  const std::string scheme = scheme_of(word);
  return !scheme.empty() && word.substr(scheme.size()).starts_with("://");
}

std::string without_password(const std::string& word) {
  if (!is_url(word)) return word;
  // People paste passwords with a "/" or a "#" in them. So if the host looks like "user:password",
  // all up to the last "@" goes.
  const std::size_t host = word.find("://") + 3;
  const std::size_t path = word.find_first_of("/?#", host);
  const std::size_t colon = word.find(':', host);
  const bool has_port = colon < path && word.find_first_not_of("0123456789", colon + 1) == path;
  const std::size_t at = word.rfind('@', colon < path && !has_port ? std::string::npos : path);
  return at == std::string::npos ? word : word.substr(0, host) + word.substr(at + 1);
}

std::string shown_name(const std::string& word) {
  std::string name = without_password(word);
  if (!is_url(word)) return name;
  // Some cameras take their password in the path: /user=admin&password=secret
  const std::size_t end = name.find_first_of("?#=");
  return name.substr(0, end < name.size() && name[end] == '=' ? name.rfind('/', end) : end);
}

bool is_http(std::string_view url) {
  const std::string scheme = scheme_of(url);
  return scheme == "http" || scheme == "https";
}

std::optional<std::string> host_of(const std::string& url) {
  return part_of(url, CURLUPART_HOST, 0);
}

std::optional<DataUrl> split_data_url(std::string_view url) {
  constexpr std::string_view kScheme = "data:";
  constexpr std::string_view kEncoding = ";base64,";
  constexpr std::size_t kLongestHeader = 1024;
  std::string header(url.substr(0, kLongestHeader));
  for (char& letter : header) letter = static_cast<char>(std::tolower(letter & 0xFF));
  // The first comma need not end the header: browsers record as video/webm;codecs=vp8,opus.
  const std::size_t end = header.find(kEncoding);
  if (!header.starts_with(kScheme) || end == std::string::npos) return std::nullopt;
  return DataUrl{.type = header.substr(kScheme.size(), header.find(';') - kScheme.size()),
                 .digits = url.substr(end + kEncoding.size())};
}

std::string unescaped(std::string_view text) {
  int length = 0;
  const Curl<char> plain =
      own_curl(curl_easy_unescape(nullptr, std::string(text).c_str(), 0, &length));
  return {plain.get(), static_cast<std::size_t>(length)};
}

std::optional<std::string> local_path_of(const std::string& url) {
  return part_of(url, CURLUPART_PATH, CURLU_URLDECODE);
}

}  // namespace stillframe::net
