#pragma once

#include <openssl/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace stillframe {

/// Checks a stream of bytes against the hub's ETag for it: the SHA-256 of a large file, or Git's
/// SHA-1 of a small one. An ETag of any other form is a mirror's own, and matches anything.
class Checksum {
 public:
  Checksum(std::string etag, std::int64_t size);

  void add(std::string_view bytes);
  /// Ends the stream.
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
