#include "media/source/block_checksums.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

ContentId new_content_id() {
  static std::atomic<std::uint64_t> count = 0;
  return ContentId{++count};
}

/// The block size that takes the least memory: one block is then about as large as all checksums.
std::int64_t block_bytes_for(std::int64_t file_bytes, std::size_t checksum_bytes) {
  const auto balanced = static_cast<std::uint64_t>(std::sqrt(checksum_bytes * file_bytes));
  return std::max<std::int64_t>(std::bit_ceil(balanced), 4 * kKibibyte);
}

}  // namespace

BlockChecksums::BlockChecksums(std::int64_t file_bytes)
    : id_(new_content_id()),
      file_bytes_(file_bytes),
      block_bytes_(block_bytes_for(file_bytes, sizeof(Checksum))),
      checksums_(ceil_div(file_bytes, block_bytes_)) {}

std::int64_t BlockChecksums::memory_bytes() const {
  return sizeof(*this) + std::span(checksums_).size_bytes();
}

bool BlockChecksums::verify(std::int64_t index, std::span<const std::byte> block) {
  const bool is_whole =
      std::ssize(block) == std::min(block_bytes_, file_bytes_ - index * block_bytes_);
  const Checksum checksum = checksum_of(block);
  const std::scoped_lock lock(mutex_);
  if (!checksums_[index]) checksums_[index] = checksum;
  // The failure is permanent, because a decoder may take one failed read for damage and read on.
  if (!is_whole || checksums_[index] != checksum) has_changed_ = true;
  return !has_changed_;
}

// Poly1305 is several times as fast as SHA-256. Neither its random key nor its results ever leave
// the process, so an attacker cannot craft two blocks with the same checksum.
BlockChecksums::Checksum BlockChecksums::checksum_of(std::span<const std::byte> block) {
  static const auto key = [] {
    std::array<unsigned char, 32> random{};
    expect(RAND_bytes(random.data(), random.size()) == 1, "random bytes");
    return random;
  }();
  Checksum checksum{};
  expect(EVP_Q_mac(nullptr, "POLY1305", nullptr, nullptr, nullptr, key.data(), key.size(),
                   reinterpret_cast<const unsigned char*>(block.data()), block.size(),
                   checksum.data(), checksum.size(), nullptr) != nullptr,
         "OpenSSL to offer Poly1305");
  return checksum;
}

}  // namespace stillframe
