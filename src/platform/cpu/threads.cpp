#include "platform/cpu/threads.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

namespace stillframe::cpu {

struct Threads::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

// oneTBB starts no more threads than there are processors, and prints a warning if asked to.
Threads::Threads(int count)
    : count_(count),
      arena_(std::make_unique<Arena>(std::min(count, tbb::info::default_concurrency()))) {}

Threads::~Threads() = default;

int Threads::own_index() { return tbb::this_task_arena::current_thread_index(); }

void Threads::share(int tasks, const std::function<void(int, int)>& run_range) const {
  arena_->execute([&] {
    tbb::parallel_for(tbb::blocked_range(0, tasks),
                      [&](const auto& range) { run_range(range.begin(), range.end()); });
  });
}

}  // namespace stillframe::cpu
