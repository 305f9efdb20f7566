#include "media/limits.h"

#include "base/error.h"

namespace stillframe {

void check_byte_limit(std::string_view name, std::int64_t bytes, std::int64_t limit,
                      std::string_view kind) {
  if (bytes > limit) fail("{}: is over the limit of {} GiB for {}", name, limit / kGibibyte, kind);
}

void check_length_limits(std::string_view name, std::int64_t frames, double seconds) {
  if (frames > kMaxFrames) {
    fail("{}: is over the limit of {} million frames", name, kMaxFrames / 1'000'000);
  }
  if (seconds > kMaxSeconds) fail("{}: is over the limit of {} hours", name, kMaxHours);
}

void check_track_number(std::string_view name, std::optional<int> track, int count) {
  if (!track || (*track >= 0 && *track < count)) return;
  fail("{}: has no video track {}; it has {}, counted from 0", name, *track, count);
}

}  // namespace stillframe
