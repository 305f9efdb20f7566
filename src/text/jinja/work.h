#pragma once

#include <cstddef>
#include <cstdint>

namespace stillframe::jinja {

// Work is counted in bytes made or read, so one limit bounds both time and memory. These stand for
// what takes time without being text.
constexpr std::int64_t kStepWork = 32;    ///< An operation, or an item or character visited.
constexpr std::int64_t kValueWork = 128;  ///< A new value.

/// While it lives, limits the work on its thread. It belongs to the thread, because every operation
/// on a value counts, and none could otherwise do without it as an argument.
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

/// Refuses work that passes this thread's limit, if it has one.
void count_work(std::size_t bytes);

}  // namespace stillframe::jinja
