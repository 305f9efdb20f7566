#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

namespace stillframe {

/// A regular file, open for reading like `File`, whose descriptor can be asked for its version.
class LocalFile {
 public:
  explicit LocalFile(std::filesystem::path path);
  LocalFile(const LocalFile&) = delete;
  LocalFile& operator=(const LocalFile&) = delete;
  ~LocalFile();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  /// The size when the file was opened.
  std::int64_t size() const { return size_; }

  /// Fills `out` unless the file ends first. Returns the number of bytes read.
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const;

 private:
  [[noreturn]] void fail_with_errno() const;

  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace stillframe
