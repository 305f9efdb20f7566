#pragma once

#include <algorithm>
#include <exception>

#include "base/numbers.h"

namespace stillframe::cpu {

/// Shares loops among a fixed number of threads.
class Threads {
 public:
  explicit Threads(int count) : count_(count) {}

  int count() const { return count_; }

  /// Calls task(i) for each i below `tasks`, and rethrows if any call threw.
  template <class Task>
  void run(int tasks, const Task& task) const {
    if (tasks == 1) return task(0);
    std::exception_ptr failure;
    // Guided: long runs of neighbours suit the prefetcher, and the short ones at the end even out
    // a core that falls behind.
#pragma omp parallel for schedule(guided) num_threads(count_)
    for (int i = 0; i < tasks; ++i) {
      try {
        task(i);
      } catch (...) {
#pragma omp critical
        failure = std::current_exception();
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(row) for each row. The few rows of a generation step wake no other thread.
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
