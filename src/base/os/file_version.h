#pragma once

#include <compare>
#include <cstdint>

namespace stillframe {

/// Identifies a file and its state, as `fstat` reports them.
struct FileVersion {
  struct Time {
    std::int64_t seconds;
    std::int64_t nanoseconds;

    auto operator<=>(const Time&) const = default;
  };

  std::uint64_t device;
  std::uint64_t inode;
  std::int64_t size;
  Time mtime;
  /// A program can restore mtime after a write, as `cp -p` and `rsync` do, but it cannot set ctime.
  Time ctime;

  auto operator<=>(const FileVersion&) const = default;
};

FileVersion version_of(int descriptor);

/// Whether every change to the file from now on will give it a version other than `version`. If so,
/// whoever opens it later and finds this version will find the same bytes. This may sleep for one
/// tick of the kernel's clock (1 to 10 ms) if the file has only just been written.
bool is_stable_version(int descriptor, const FileVersion& version);

}  // namespace stillframe
