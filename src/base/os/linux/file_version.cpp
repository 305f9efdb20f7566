#include "base/os/file_version.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <ctime>
#include <system_error>
#include <thread>

namespace stillframe {
namespace {

FileVersion::Time file_time_of(const std::timespec& time) { return {time.tv_sec, time.tv_nsec}; }

/// The clock from which Linux takes file times. It advances only once in each scheduler tick.
FileVersion::Time coarse_now() {
  std::timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return file_time_of(now);
}

/// Only these file systems are known to set ctime from this machine's clock on every write, those
/// through `mmap` included. NFS and FUSE report cached or invented times, FAT has no ctime, and
/// tmpfs misses writes through `mmap`. An overlay may hide any of them.
bool has_reliable_times(int descriptor, const FileVersion& version) {
  constexpr auto kReliable = std::to_array<std::uint32_t>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC});
  struct statfs file_system{};
  return fstatfs(descriptor, &file_system) == 0 &&
         std::ranges::count(kReliable, static_cast<std::uint32_t>(file_system.f_type)) > 0 &&
         version.ctime.nanoseconds != 0;  // With small inodes, ext2 to ext4 keep whole seconds.
}

/// Two writes within one tick get the same ctime (git calls such a file "racily clean"). Waiting
/// for the tick to pass closes that window. Returns false if ctime lies further in the future.
bool wait_for_clock_to_pass(FileVersion::Time ctime) {
  constexpr int kMaxMilliseconds = 20;
  for (int waited = 0; coarse_now() <= ctime; ++waited) {
    if (waited == kMaxMilliseconds) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

/// The check for a file of another user, on which we may not take a lease. After a minute without
/// a new ctime, no single `write` is still running. Writing back any dirty pages (there are rarely
/// any by then) write-protects them, so that the next store through a mapping sets ctime again.
bool has_long_been_idle(int descriptor, const FileVersion& version) {
  constexpr int kIdleSeconds = 60;
  constexpr unsigned kWriteAndWait =
      SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
  return version.ctime.seconds < coarse_now().seconds - kIdleSeconds &&
         sync_file_range(descriptor, 0, /*count=*/0, kWriteAndWait) == 0;  // 0 means to the end.
}

/// An active writer can change bytes without a new ctime: `write` sets it before copying the data,
/// and a shared mapping sets it only at the first store to each page. Linux grants a read lease
/// only if nobody has the file open or mapped for writing, so one is taken and returned at once.
bool has_no_active_writer(int descriptor, const FileVersion& version) {
  // If a writer opens the file during the lease, we get a signal. The default, SIGIO, would end the
  // process, whereas SIGURG is ignored.
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0) return false;
  if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return errno == EACCES && has_long_been_idle(descriptor, version);
  }
  return fcntl(descriptor, F_SETLEASE, F_UNLCK) == 0;
}

}  // namespace

FileVersion version_of(int descriptor) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot read a file's status");
  }
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = status.st_size,
          .mtime = file_time_of(status.st_mtim),
          .ctime = file_time_of(status.st_ctim)};
}

bool is_stable_version(int descriptor, const FileVersion& version) {
  // The order matters. Once the tick has passed, a new writer changes ctime, so only the writers
  // that are already active remain to be ruled out.
  return has_reliable_times(descriptor, version) && wait_for_clock_to_pass(version.ctime) &&
         has_no_active_writer(descriptor, version);
}

}  // namespace stillframe
