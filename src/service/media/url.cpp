#include "service/media/url.h"

#include <openssl/evp.h>

#include <algorithm>
#include <cctype>

#include "base/numbers.h"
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

std::optional<std::string> local_path_of(const std::string& url) {
  return part_of(url, CURLUPART_PATH, CURLU_URLDECODE);
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string digits;
  digits.reserve(text.size() + 3);
  digits = text;
  std::erase_if(digits, [](char digit) { return digit <= ' ' && std::isspace(digit & 0xFF); });
  digits.resize(digits.find_last_not_of('=') + 1);
  const std::size_t size = digits.size() * 3 / 4;
  if (digits.size() % 4 == 1 || digits.find('=') != std::string::npos) return std::nullopt;
  digits.resize(round_up<std::size_t>(digits.size(), 4), '=');

  std::string bytes(digits.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                      reinterpret_cast<const unsigned char*>(digits.data()),
                      static_cast<int>(digits.size())) != std::ssize(bytes)) {
    return std::nullopt;
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace stillframe::service
