#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace stillframe {

/// A temporary file. On Linux it has no name, so it is gone however the process ends.
class UnlinkedFile {
 public:
  /// `subject` is what it holds a copy of, for errors.
  explicit UnlinkedFile(std::string subject);
  UnlinkedFile(const UnlinkedFile&) = delete;
  UnlinkedFile& operator=(const UnlinkedFile&) = delete;
  ~UnlinkedFile();

  void write(std::int64_t offset, std::string_view bytes) const;
  /// A path that opens it for as long as this object lives.
  const std::filesystem::path& path() const { return path_; }

 private:
  [[noreturn]] void fail_with(std::error_code error) const;

  std::string subject_;
  int descriptor_;
  std::filesystem::path path_;
};

}  // namespace stillframe
