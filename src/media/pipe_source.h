#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "media/source.h"

namespace stillframe {

/// Whether it is a pipe or a socket.
bool is_pipe(const std::filesystem::path& path);

/// Copies a pipe or a socket into a temporary file that has no name.
class PipeCopy {
 public:
  explicit PipeCopy(const std::filesystem::path& path);

  /// Copies some bytes, unless none arrive within `timeout`. False once the pipe has ended.
  bool copy_more(std::chrono::milliseconds timeout);

  std::int64_t size() const { return size_; }
  /// What has arrived so far. Refuses if nothing has.
  std::shared_ptr<const ByteSource> source() const;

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
  Descriptor pipe_;
  Descriptor copy_;
  std::string buffer_;
  std::int64_t size_ = 0;
};

/// Reads a pipe or a socket to its end.
std::shared_ptr<const ByteSource> source_of_pipe(const std::filesystem::path& path);

}  // namespace stillframe
