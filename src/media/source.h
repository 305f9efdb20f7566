#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <stop_token>
#include <string>

namespace stillframe {

/// The bytes of one image or video. Decoders see nothing else: no path, and no other file.
/// Every read of one place gives the same bytes or fails, whatever happens to a file meanwhile, so
/// what is decoded is what was hashed.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// What errors and warnings call it.
  virtual std::string name() const = 0;
  virtual std::int64_t size() const = 0;
  /// Fills `out` unless the source ends first. Returns the number of bytes read.
  virtual std::size_t read(std::int64_t offset, std::span<std::byte> out) const = 0;
};

inline constexpr const char* kStandardInput = "/dev/stdin";

/// The user's own file, named by its path. It may be a pipe, which is waited for and read at once.
std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path);

/// A regular file, under another name. It refuses a pipe, and so suits a path that a client gave.
std::shared_ptr<const ByteSource> open_source(const std::filesystem::path& path, std::string name);

std::shared_ptr<const ByteSource> source_of_bytes(std::string name, std::string bytes);

/// Reads as `source` does, and throws `Cancelled` once a stop is requested. That ends any probing,
/// hashing or decoding of it.
std::shared_ptr<const ByteSource> stoppable(std::shared_ptr<const ByteSource> source,
                                            std::stop_token stop);

}  // namespace stillframe
