#include "base/cancellation.h"

#include <condition_variable>
#include <mutex>

namespace stillframe {

void sleep_for(std::chrono::duration<double> time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  throw_if_stopped(stop);
}

}  // namespace stillframe
