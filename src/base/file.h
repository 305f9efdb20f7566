#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "base/os/file_version.h"

namespace stillframe {

/// A regular file, open for reading at any offset from any thread.
class File {
 public:
  explicit File(std::filesystem::path path);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  int descriptor() const { return descriptor_; }
  /// The size when the file was opened.
  std::int64_t size() const { return version_.size; }
  /// Whether the size or modification time has changed since the file was opened. Renaming another
  /// file over it does not count, because reads still go to the original.
  bool was_modified() const;

  /// Fills `out` unless the file ends first. Returns the number of bytes read.
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const;

 private:
  std::filesystem::path path_;
  int descriptor_;
  FileVersion version_{};
};

/// Reads a whole config, chat template or tokenizer file. Fails if it is larger than 64 MiB.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace stillframe
