#pragma once

#include <cstddef>
#include <cstdint>

namespace stillframe::jinja {

// Work is measured in bytes written or read, so one limit bounds both time and memory. These are
// the charges for operations that handle no text.
constexpr std::int64_t kStepWork = 32;    ///< An operation, or an item or character visited.
constexpr std::int64_t kValueWork = 128;  ///< A new value.

/// Limits the work done on this thread for as long as it exists. It is thread-local so that it need
/// not be passed to every operation on a value.
class WorkLimit {
 public:
  explicit WorkLimit(std::int64_t most);
  WorkLimit(const WorkLimit&) = delete;
  WorkLimit& operator=(const WorkLimit&) = delete;
  ~WorkLimit();

 private:
  friend void count_work(std::size_t bytes);

  std::int64_t most_;
  std::int64_t done_ = 0;
};

/// Charges work to this thread's `WorkLimit`, if there is one, and fails once that is exceeded.
void count_work(std::size_t bytes);

}  // namespace stillframe::jinja
