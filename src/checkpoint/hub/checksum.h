#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace stillframe {

/// Verifies a download against its ETag, which is the SHA-256 of an LFS file or the Git blob SHA-1
/// of a small one. An ETag of any other form comes from a mirror and cannot be checked, so it
/// passes.
class Checksum {
 public:
  Checksum(std::string etag, std::int64_t size);

  void add(std::string_view bytes);
  /// Call once, after the last `add`.
  bool matches();

 private:
  struct Free {
    void operator()(EVP_MD_CTX* context) const noexcept;
  };

  void start(const EVP_MD* algorithm);

  std::string etag_;
  std::unique_ptr<EVP_MD_CTX, Free> context_;
};

}  // namespace stillframe
