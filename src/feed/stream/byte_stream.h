#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "feed/feed.h"

namespace stillframe::feed {

/// Bytes that can be read only once, and that may never end.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Waits for at least one byte. Returns the number read, which is 0 at the end.
  std::size_t read(std::span<char> out);
  /// The first few kilobytes, which `read` will still give. Call it before `read`.
  std::string_view head();

  virtual bool is_remote() const { return false; }
  /// Whether its sender has said how long it is, which a camera cannot.
  virtual bool has_length() const { return false; }

 private:
  virtual std::size_t receive(std::span<char> out) = 0;

  std::string head_;
  bool has_head_ = false;
};

// Reading either of these throws `Cancelled` once `stop` is requested.

std::unique_ptr<ByteStream> read_pipe(const std::filesystem::path& path, std::stop_token stop);
/// `name` stands for the URL in errors.
std::unique_ptr<ByteStream> read_http(std::string name, Address address, std::stop_token stop);

/// Throws a download's error again, as one about the stream with this name.
[[noreturn]] void fail_as_unavailable(std::string_view name, const Error& error);

}  // namespace stillframe::feed
