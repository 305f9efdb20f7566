#include "base/base64.h"

#include <openssl/evp.h>

#include <cctype>

#include "base/numbers.h"

namespace stillframe {

std::string encode_base64(std::string_view bytes) {
  std::string digits(4 * ceil_div<std::size_t>(bytes.size(), 3) + 1, '\0');
  digits.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()),
                                static_cast<int>(bytes.size())));
  return digits;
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

}  // namespace stillframe
