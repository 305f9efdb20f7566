#include "media/source/snapshot.h"

#include <algorithm>
#include <chrono>
#include <optional>
#include <string_view>
#include <thread>
#include <utility>

#include "base/memory_budget.h"

namespace stillframe {
namespace {

class Snapshot final : public ByteSource {
 public:
  Snapshot(std::string name, std::string bytes, MemoryBudget::Lease lease)
      : lease_(std::move(lease)), bytes_(source_of_bytes(std::move(name), std::move(bytes))) {}

  std::string name() const override { return bytes_->name(); }
  std::int64_t size() const override { return bytes_->size(); }
  std::size_t read(std::int64_t offset, std::span<std::byte> out) const override {
    return bytes_->read(offset, out);
  }

 private:
  MemoryBudget::Lease lease_;
  std::shared_ptr<const ByteSource> bytes_;
};

MemoryBudget& snapshot_budget() {
  // The budget is never destroyed, because a Python program may still hold sources while it exits.
  static auto* const budget = new MemoryBudget(kSnapshotBudget);
  return *budget;
}

constexpr std::int64_t kSnapshotChunk = 64 * kKibibyte;

/// Reads up to the file's current end, which may have moved since it was opened. Returns nothing if
/// the file is too large or the budget has no room.
std::optional<std::string> read_within_lease(const File& file, MemoryBudget::Lease& lease) {
  std::string bytes;
  // We ask for one byte more than expected, so that a short read proves that the file ends there.
  for (std::int64_t room = file.size() + 1; room <= kMaxSnapshotBytes; room += kSnapshotChunk) {
    if (!lease.try_grow_to(room)) break;
    const std::size_t done = bytes.size();
    bytes.resize(room);
    bytes.resize(done + file.read(done, std::as_writable_bytes(std::span(bytes).subspan(done))));
    if (std::ssize(bytes) < room) {
      bytes.shrink_to_fit();
      return bytes;
    }
  }
  return std::nullopt;
}

bool file_equals(const File& file, std::string_view bytes) {
  std::string chunk(kSnapshotChunk, '\0');
  for (std::size_t at = 0; at <= bytes.size(); at += chunk.size()) {
    const std::size_t count = file.read(at, std::as_writable_bytes(std::span(chunk)));
    if (std::string_view(chunk.data(), count) != bytes.substr(at, chunk.size())) return false;
  }
  return true;
}

bool was_just_written(const File& file) {
  using namespace std::chrono;
  std::error_code error;
  const auto written = std::filesystem::last_write_time(file.path(), error);
  return !error && abs(duration<double>(file_clock::now().time_since_epoch()) -
                       duration<double>(written.time_since_epoch())) < 500ms;
}

bool lacks_jpeg_end(std::string_view jpeg) {
  const auto byte = [&](std::size_t at) { return static_cast<std::uint8_t>(jpeg[at]); };
  // The search starts at the first scan, because an Exif thumbnail before it has an end marker of
  // its own.
  constexpr int kStartOfScan = 0xda;
  std::size_t at = 2;
  while (at + 4 <= jpeg.size() && byte(at) == 0xff && byte(at + 1) != kStartOfScan) {
    at += byte(at + 1) == 0xff ? 1 : 2 + 256 * byte(at + 2) + byte(at + 3);
  }
  return jpeg.find("\xff\xd9", at) == std::string_view::npos;
}

/// Whether `bytes` are empty, or a JPEG or PNG (the formats that cameras write) without its end
/// marker.
bool looks_unfinished(std::string_view bytes) {
  if (bytes.starts_with("\xff\xd8")) return lacks_jpeg_end(bytes);
  if (bytes.starts_with("\x89PNG")) return bytes.rfind("IEND\xae\x42\x60\x82") == bytes.npos;
  return bytes.empty();
}

}  // namespace

std::shared_ptr<const ByteSource> take_snapshot(const File& file, const std::string& name) {
  constexpr std::chrono::milliseconds kPause(5);
  constexpr int kAttempts = 400;
  constexpr int kAttemptsWithPause = 10;
  MemoryBudget::Lease lease(snapshot_budget());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::optional<std::string> bytes = read_within_lease(file, lease);
    if (!bytes) break;
    // Comparing after a pause catches a writer that is between two writes. Later attempts skip the
    // pause, or a file that is rewritten continuously could never be read.
    const auto is_unchanged = [&] {
      if (attempt < kAttemptsWithPause) std::this_thread::sleep_for(kPause);
      return file_equals(file, *bytes);
    };
    if (!was_just_written(file) || (!looks_unfinished(*bytes) && is_unchanged())) {
      if (bytes->empty()) break;
      return std::make_shared<Snapshot>(name, *std::move(bytes), std::move(lease));
    }
    std::this_thread::sleep_for(kPause);
  }
  return nullptr;
}

}  // namespace stillframe
