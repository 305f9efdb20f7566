#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

namespace stillframe {

void for_each_in_parallel(std::size_t count, int threads, std::stop_source& stop,
                          const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::exception_ptr failure;
  std::vector<std::jthread> workers(std::min<std::size_t>(threads, count));
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      try {
        for (std::size_t i = 0; !stop.stop_requested() && (i = next++) < count;) work(i);
      } catch (...) {
        if (stop.request_stop()) failure = std::current_exception();
      }
    });
  }
  workers.clear();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stillframe
