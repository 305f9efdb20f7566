#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

namespace stillframe {

/// Identifies a sequence of bytes within this process. An id is never reused.
enum class ContentId : std::uint64_t {};

/// The bytes of one image or video file. Decoders are given only this and never a path, so a file
/// cannot make them open another.
///
/// Reading an offset again gives the same bytes or fails, even if the file is rewritten meanwhile.
/// Caches rely on that: the bytes that are decoded are the bytes that were hashed.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  /// The name that errors and warnings use for this source.
  virtual std::string name() const = 0;
  virtual std::int64_t size() const = 0;
  /// Fills `out` unless the source ends first. Returns the number of bytes read.
  virtual std::size_t read(std::int64_t offset, std::span<std::byte> out) const = 0;
  /// Sources with the same id give the same bytes or fail, so what was computed from one of them
  /// holds for all. Only local files that are read in place have an id (see verified_file.h).
  virtual std::optional<ContentId> content_id() const { return std::nullopt; }
};

std::shared_ptr<const ByteSource> source_of_bytes(std::string name, std::string bytes);

/// Wraps `source` so that reads throw `Cancelled` once a stop is requested. This is how probing,
/// hashing and decoding are cancelled.
std::shared_ptr<const ByteSource> stoppable(std::shared_ptr<const ByteSource> source,
                                            std::stop_token stop);

}  // namespace stillframe
