#include "base/base64.h"

#include <openssl/evp.h>

#include <array>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\f\r";

}  // namespace

std::string encode_base64(std::string_view bytes) {
  std::string digits(4 * ceil_div<std::size_t>(bytes.size(), 3) + 1, '\0');
  digits.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(digits.data()),
                                reinterpret_cast<const unsigned char*>(bytes.data()),
                                static_cast<int>(bytes.size())));
  return digits;
}

std::string decode_base64(std::string_view text, std::string_view origin) {
  // Maps each byte to its digit in the standard alphabet, which is the only one that OpenSSL
  // decodes. White space maps to ' ', and an invalid byte to 0.
  static constexpr auto kDigits = [] {
    std::array<char, 256> digits{};
    for (char letter = 'A'; letter <= 'Z'; ++letter) digits[letter] = letter;
    for (char letter = 'a'; letter <= 'z'; ++letter) digits[letter] = letter;
    for (const char digit : std::string_view("0123456789+/")) digits[digit] = digit;
    for (const char space : kWhiteSpace) digits[space] = ' ';
    digits['-'] = '+';
    digits['_'] = '/';
    return digits;
  }();
  text = text.substr(0, text.find_last_not_of(std::string(kWhiteSpace) + '=') + 1);
  std::string digits(text.size() + 3, '=');
  std::size_t count = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char digit = kDigits[static_cast<unsigned char>(text[at])];
    if (digit == '\0') {
      fail("{}: is not valid base64: it has {:?} at byte {}", origin, text.substr(at, 1), at);
    }
    if (digit != ' ') digits[count++] = digit;
  }
  if (count % 4 == 1) fail("{}: is not valid base64: it is cut off", origin);

  const std::size_t groups = ceil_div<std::size_t>(count, 4);
  std::string bytes(3 * groups, '\0');
  const int decoded = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                      reinterpret_cast<const unsigned char*>(digits.data()),
                                      static_cast<int>(4 * groups));
  expect(decoded == std::ssize(bytes), "three bytes from every four digits");
  bytes.resize(count * 3 / 4);
  return bytes;
}

}  // namespace stillframe
