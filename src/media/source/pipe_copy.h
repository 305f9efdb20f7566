#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>

#include "base/unlinked_file.h"

namespace stillframe {

/// Whether `path` is a pipe or a socket.
bool is_pipe(const std::filesystem::path& path);

/// Copies a pipe or a socket into an unlinked temporary file, because demuxers need to seek.
class PipeCopy {
 public:
  static constexpr std::chrono::milliseconds kPause{200};

  PipeCopy(const std::filesystem::path& path, std::stop_token stop);

  /// Copies the bytes that are available, waiting up to `kPause` for some. Returns false once the
  /// pipe has ended. Throws `Cancelled`.
  bool copy_more();

  std::int64_t size() const { return size_; }
  /// A path that opens the copy for as long as this object lives. Fails if nothing has arrived.
  std::filesystem::path path_of_copy() const;

 private:
  class Descriptor {
   public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor();

    int get() const { return number_; }

   private:
    int number_;
  };

  std::string name_;
  std::stop_token stop_;
  Descriptor pipe_;
  UnlinkedFile copy_;
  std::string buffer_;
  std::int64_t size_ = 0;
};

}  // namespace stillframe
