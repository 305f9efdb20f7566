#pragma once

#include <openssl/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace stillframe {

/// A SHA-256 digest. Caches treat equal digests as equal content, so with a weaker hash one user
/// could craft a collision with another's request.
struct Digest {
  std::array<std::uint8_t, 32> bytes{};

  bool operator==(const Digest&) const = default;
  std::string hex() const;

  struct Hash {
    std::size_t operator()(const Digest& digest) const {
      std::size_t hash;
      std::memcpy(&hash, digest.bytes.data(), sizeof hash);
      return hash;
    }
  };
};

/// Computes the SHA-256 of a sequence of values. Text is prefixed with its length and an optional
/// with a flag, so ("ab", "c") and ("a", "bc") get different digests.
class Hasher {
 public:
  Hasher();

  /// Adds no length prefix, so the digest of a file does not depend on how it is cut into chunks.
  Hasher& add_bytes(std::span<const std::byte> bytes);

  template <class T>
    requires std::is_floating_point_v<T> || std::has_unique_object_representations_v<T>
  Hasher& add(const T& value) {
    return add_bytes(std::as_bytes(std::span(&value, 1)));
  }
  template <class T>
  Hasher& add_optional(const std::optional<T>& value) {
    return value ? add(true).add(*value) : add(false);
  }
  Hasher& add_text(std::string_view text) {
    return add(text.size()).add_bytes(std::as_bytes(std::span(text)));
  }

  Digest finish();

 private:
  struct Free {
    void operator()(EVP_MD_CTX* context) const noexcept;
  };
  std::unique_ptr<EVP_MD_CTX, Free> context_;
};

}  // namespace stillframe
