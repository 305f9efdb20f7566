#include "media/limits.h"

#include "base/error.h"

namespace stillframe {

void check_byte_limit(std::string_view name, std::int64_t bytes, std::int64_t most,
                      std::string_view kind) {
  if (bytes > most) fail("{}: is over the limit of {} GiB for {}", name, most / kGibibyte, kind);
}

void check_length_limits(std::string_view name, std::int64_t frames, double seconds) {
  if (frames > kMaxFrames) {
    fail("{}: is over the limit of {} million frames", name, kMaxFrames / 1'000'000);
  }
  if (seconds > kMaxSeconds) fail("{}: is over the limit of {} hours", name, kMaxHours);
}

}  // namespace stillframe
