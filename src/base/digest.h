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

/// SHA-256. Caches take equal digests for equal content, so a weaker hash would let one user's
/// request be answered from another's.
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

/// Digests a series of values. Texts and optionals are delimited, so that no two series of the same
/// types run together.
class Hasher {
 public:
  Hasher();

  /// Not delimited: a stream may be added in any pieces.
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
