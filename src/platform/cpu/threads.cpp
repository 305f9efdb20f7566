#include "platform/cpu/threads.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <atomic>
#include <memory_resource>
#include <vector>

#include "platform/cpu/memory.h"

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

void Threads::share(int tasks, const std::function<void(int)>& task) const {
  // Each thread has a run of tasks to take in order, so that it reads memory in one long stream.
  // When its own are gone it takes those of the others, who may not have come at all.
  struct alignas(kCacheLine) Run {
    std::atomic<int> next;
    int end;
  };
  const int count = std::min(tasks, arena_->max_concurrency());
  // A step of generation has hundreds of loops, and allocates nothing.
  alignas(Run) std::byte stack[128 * sizeof(Run)];
  std::pmr::monotonic_buffer_resource memory(stack, sizeof stack);
  std::pmr::vector<Run> runs(count, &memory);
  for (int i = 0; i < count; ++i) {
    runs[i].next = static_cast<int>(std::int64_t{tasks} * i / count);
    runs[i].end = static_cast<int>(std::int64_t{tasks} * (i + 1) / count);
  }
  const auto work = [&](int own) {
    for (int i = 0; i < count; ++i) {
      Run& run = runs[(own + i) % count];
      for (int index; (index = run.next++) < run.end;) task(index);
    }
  };
  arena_->execute([&] { tbb::parallel_for(0, count, work, tbb::simple_partitioner()); });
}

}  // namespace stillframe::cpu
