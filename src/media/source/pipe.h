#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

namespace stillframe {

/// Whether `path` is a pipe or a socket.
bool is_pipe(const std::filesystem::path& path);

/// The reading end of a pipe or a socket.
class Pipe {
 public:
  static constexpr std::chrono::milliseconds kPause{200};

  Pipe(const std::filesystem::path& path, std::stop_token stop);
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe();

  /// Reads the bytes that are available. Returns their number, which is 0 once the pipe has ended,
  /// or nothing if none came within `kPause`. Throws `Cancelled`.
  std::optional<std::size_t> read(std::span<char> out);

 private:
  std::string name_;
  std::stop_token stop_;
  int descriptor_;
};

}  // namespace stillframe
