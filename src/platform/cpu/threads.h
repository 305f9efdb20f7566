#pragma once

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "base/numbers.h"

namespace stillframe::cpu {

/// Parallel loops on a fixed number of OpenMP threads.
class Threads {
 public:
  explicit Threads(int count) : count_(count) {}

  int count() const { return count_; }

  /// Within a task, which of the threads runs it.
  static int own_index() { return omp_get_thread_num(); }

  /// Calls task(i) for each i below `tasks`, and rethrows if any call threw.
  template <class Task>
  void run(int tasks, const Task& task) const {
    if (tasks == 1) return task(0);
    std::exception_ptr failure;
    // Guided scheduling: threads take long runs of adjacent tasks first, which suits the
    // prefetcher, and short ones at the end, which evens out a slow core. It is written by hand
    // because Debian's libomp formats a trace string for every chunk of schedule(guided).
    std::atomic<int> next = 0;
#pragma omp parallel num_threads(count_)
    try {
      for (int first = next; first < tasks; first = next) {
        const int end = first + std::max(1, (tasks - first) / (2 * count_));
        if (!next.compare_exchange_weak(first, end)) continue;
        for (int i = first; i < end; ++i) task(i);
      }
    } catch (...) {
#pragma omp critical
      failure = std::current_exception();
    }
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(row) for each row. The few rows of a decode step stay on the calling thread.
  template <class Work>
  void for_each_row(int rows, const Work& work) const {
    constexpr int kRowsPerTask = 16;
    run(ceil_div(rows, kRowsPerTask), [&](int task) {
      const int end = std::min(rows, (task + 1) * kRowsPerTask);
      for (int row = task * kRowsPerTask; row < end; ++row) work(row);
    });
  }

 private:
  int count_;
};

}  // namespace stillframe::cpu
