#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace stillframe {

/// A file open for writing, made along with its folders if need be. Content that it had is kept.
/// Failures are `std::filesystem::filesystem_error`s, as they are for the calls around it.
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
  /// Returns once the content would survive a power cut.
  void sync() const;

  /// Takes an exclusive `flock`, which lasts until this object or the process ends. False if
  /// another holds it.
  bool try_lock() const;

 private:
  [[noreturn]] void throw_errno() const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Refuses a name that is taken, even by a link that leads nowhere. A file that cannot be written
/// whole is removed again.
void write_new_file(const std::filesystem::path& path, std::string_view content);

}  // namespace stillframe
