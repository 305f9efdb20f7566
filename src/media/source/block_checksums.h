#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "media/byte_source.h"

namespace stillframe {

/// The checksum that each block of a file had when it was first read. Several readers may share
/// one of these from any thread, and then all of them see the same bytes or fail.
class BlockChecksums {
 public:
  explicit BlockChecksums(std::int64_t file_bytes);

  ContentId id() const { return id_; }
  std::int64_t block_bytes() const { return block_bytes_; }
  std::int64_t memory_bytes() const;

  /// Records the checksum of block `index` on its first read, and compares it on later reads.
  /// Returns false if the block has changed, or if any block has been found changed before.
  bool verify(std::int64_t index, std::span<const std::byte> block);
  bool has_changed() const { return has_changed_; }

 private:
  using Checksum = std::array<unsigned char, 16>;

  static Checksum checksum_of(std::span<const std::byte> block);

  ContentId id_;
  std::int64_t file_bytes_;
  std::int64_t block_bytes_;
  std::mutex mutex_;
  std::vector<std::optional<Checksum>> checksums_;
  std::atomic<bool> has_changed_ = false;
};

}  // namespace stillframe
