#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace stillframe {

/// A file open for writing at any offset. It is created, with its folders, if it does not exist,
/// and is never truncated. Failures throw `std::filesystem::filesystem_error`, so callers handle
/// them together with those of std::filesystem's own functions.
class WritableFile {
 public:
  static constexpr std::filesystem::perms kUsualPermissions{0666};

  /// A new file gets `permissions`, less the umask.
  explicit WritableFile(std::filesystem::path path,
                        std::filesystem::perms permissions = kUsualPermissions);
  WritableFile(const WritableFile&) = delete;
  WritableFile& operator=(const WritableFile&) = delete;
  ~WritableFile();

  void write(std::int64_t offset, std::string_view bytes) const;
  /// Calls `fsync`, after which the content survives a power cut.
  void sync() const;

  /// Takes an exclusive `flock`, which lasts until this object is destroyed or the process ends.
  /// Returns false if the file is already locked.
  bool try_lock() const;

 private:
  [[noreturn]] void throw_errno() const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Creates a file, and fails if the path exists, even as a dangling symlink. If the write fails,
/// the partial file is removed.
void write_new_file(const std::filesystem::path& path, std::string_view content);

}  // namespace stillframe
