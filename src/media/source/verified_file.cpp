#include "media/source/verified_file.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

using BlockChecksum = std::array<unsigned char, 16>;

/// Poly1305 is several times as fast as SHA-256. Its key and its results never leave the process,
/// so nobody can craft two blocks that share a checksum.
BlockChecksum checksum_of_block(std::span<const std::byte> block) {
  static const auto key = [] {
    std::array<unsigned char, 32> random{};
    expect(RAND_bytes(random.data(), random.size()) == 1, "random bytes");
    return random;
  }();
  BlockChecksum checksum{};
  expect(EVP_Q_mac(nullptr, "POLY1305", nullptr, nullptr, nullptr, key.data(), key.size(),
                   reinterpret_cast<const unsigned char*>(block.data()), block.size(),
                   checksum.data(), checksum.size(), nullptr) != nullptr,
         "OpenSSL to offer Poly1305");
  return checksum;
}

/// With this size, one block takes about as much memory as the checksums of all.
std::int64_t block_bytes_for(std::int64_t file_bytes) {
  const auto balanced = static_cast<std::uint64_t>(std::sqrt(sizeof(BlockChecksum) * file_bytes));
  return std::max<std::int64_t>(std::bit_ceil(balanced), 4 * kKibibyte);
}

class VerifiedFile final : public ByteSource {
 public:
  VerifiedFile(std::unique_ptr<const File> file, std::string name)
      : file_(std::move(file)),
        name_(std::move(name)),
        block_bytes_(block_bytes_for(size())),
        checksums_(ceil_div(size(), block_bytes_)),
        write_time_(present_write_time()) {}

  std::string name() const override { return name_; }
  std::int64_t size() const override { return file_->size(); }

  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    const std::scoped_lock lock(mutex_);
    std::size_t done = 0;
    while (done < out.size() && offset < size()) {
      const std::span rest = block(offset / block_bytes_).subspan(offset % block_bytes_);
      const std::size_t count = std::min(rest.size(), out.size() - done);
      std::ranges::copy(rest.first(count), &out[done]);
      done += count;
      offset += count;
    }
    return done;
  }

 private:
  std::span<const std::byte> block(std::int64_t index) const {
    if (index == buffered_) return buffer_;
    // A block that is read for the first time has nothing to be compared with. So that it is not
    // taken from another version of the file, any sign of writing has two known blocks read again.
    if (const auto time = present_write_time(); time != write_time_ && buffered_) {
      load(*buffered_);
      load(0);
      write_time_ = time;
    }
    load(index);
    return buffer_;
  }

  void load(std::int64_t index) const {
    if (has_changed_) fail_as_changed();
    buffered_.reset();
    buffer_.resize(std::min(block_bytes_, size() - index * block_bytes_));
    if (file_->read(index * block_bytes_, buffer_) != buffer_.size()) fail_as_changed();
    const BlockChecksum checksum = checksum_of_block(buffer_);
    if (checksums_[index].value_or(checksum) != checksum) fail_as_changed();
    checksums_[index] = checksum;
    buffered_ = index;
  }

  /// Every later read fails too, in case a decoder takes the first failure for damage and goes on.
  [[noreturn]] void fail_as_changed() const {
    has_changed_ = true;
    fail("{}: was rewritten while it was being read; try again", name_);
  }

  std::filesystem::file_time_type present_write_time() const {
    std::error_code ignored;  // A file that has lost its name can still be read.
    return std::filesystem::last_write_time(file_->path(), ignored);
  }

  std::unique_ptr<const File> file_;
  std::string name_;
  std::int64_t block_bytes_;

  mutable std::mutex mutex_;
  mutable std::vector<std::optional<BlockChecksum>> checksums_;  // Empty until a block is read.
  mutable std::filesystem::file_time_type write_time_;
  mutable std::vector<std::byte> buffer_;
  mutable std::optional<std::int64_t> buffered_;  // The index of the block in `buffer_`.
  mutable bool has_changed_ = false;
};

}  // namespace

std::shared_ptr<const ByteSource> verified_file(std::unique_ptr<const File> file,
                                                std::string name) {
  return std::make_shared<VerifiedFile>(std::move(file), std::move(name));
}

}  // namespace stillframe
