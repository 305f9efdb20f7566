#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "base/numbers.h"

namespace stillframe::cpu {

/// Parallel loops, on oneTBB. The caller works through a loop, and each helper joins in when it
/// gets a core. No one waits for a helper that has taken no task, as at an OpenMP barrier, so a
/// busy machine costs little. Idle helpers sleep.
class Threads {
 public:
  explicit Threads(int count);
  ~Threads();

  int count() const { return count_; }

  /// Within a task of `run`, which of the threads runs it.
  static int own_index();

  /// Calls task(i) for each i below `tasks`, and rethrows if any call threw. Loops may nest.
  template <class Task>
  void run(int tasks, const Task& task) const {
    share(tasks, std::cref(task));
  }

  /// Calls work(row) for each row. The few rows of a decode step stay on the calling thread.
  template <class Work>
  void for_each_row(int rows, const Work& work) const {
    constexpr int kRowsPerTask = 16;
    const auto task = [&](int index) {
      const int end = std::min(rows, (index + 1) * kRowsPerTask);
      for (int row = index * kRowsPerTask; row < end; ++row) work(row);
    };
    if (rows <= kRowsPerTask) return task(0);
    run(ceil_div(rows, kRowsPerTask), task);
  }

 private:
  struct Arena;

  void share(int tasks, const std::function<void(int)>& task) const;

  int count_;
  std::unique_ptr<Arena> arena_;
};

}  // namespace stillframe::cpu
