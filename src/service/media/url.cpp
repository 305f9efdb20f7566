#include "service/media/url.h"

#include <cctype>

#include "checkpoint/hub/curl.h"

namespace stillframe::service {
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

}  // namespace stillframe::service
