#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>

#include "base/unlinked_file.h"
#include "media/source/pipe.h"

namespace stillframe {

/// Copies a pipe or a socket into an unlinked temporary file, because demuxers need to seek.
class PipeCopy {
 public:
  PipeCopy(const std::filesystem::path& path, std::stop_token stop);

  /// Copies the bytes that are available, waiting up to `Pipe::kPause` for some. Returns false once
  /// the pipe has ended. Throws `Cancelled`.
  bool copy_more();

  std::int64_t size() const { return size_; }
  /// A path that opens the copy for as long as this object lives. Fails if nothing has arrived.
  std::filesystem::path path_of_copy() const;

 private:
  std::string name_;
  Pipe pipe_;
  UnlinkedFile copy_;
  std::string buffer_;
  std::int64_t size_ = 0;
};

}  // namespace stillframe
