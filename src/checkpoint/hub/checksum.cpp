#include "checkpoint/hub/checksum.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <span>

#include "base/error.h"
#include "checkpoint/names.h"

namespace stillframe {

void Checksum::Free::operator()(EVP_MD_CTX* context) const noexcept { EVP_MD_CTX_free(context); }

Checksum::Checksum(std::string etag, std::int64_t size) : etag_(std::move(etag)) {
  if (is_hex(etag_, 64)) {
    start(EVP_sha256());
  } else if (is_hex(etag_, 40)) {
    start(EVP_sha1());
    add(fmt::format("blob {}{}", size, '\0'));  // Git hashes this header before the content.
  }
}

void Checksum::start(const EVP_MD* algorithm) {
  context_.reset(EVP_MD_CTX_new());
  expect(context_ && EVP_DigestInit(context_.get(), algorithm) == 1, "OpenSSL to start a hash");
}

void Checksum::add(std::string_view bytes) {
  if (!context_) return;
  expect(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "OpenSSL to hash");
}

bool Checksum::matches() {
  if (!context_) return true;
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  expect(EVP_DigestFinal(context_.get(), digest.data(), &length) == 1, "OpenSSL to end a hash");
  return fmt::format("{:02x}", fmt::join(std::span(digest).first(length), "")) == etag_;
}

}  // namespace stillframe
