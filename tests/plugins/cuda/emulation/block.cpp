#include "emulation/block.h"

#include <algorithm>
#include <array>
#include <boost/context/fiber.hpp>
#include <memory>
#include <vector>

#include "emulation/card_memory.h"
#include "emulation/machine.h"
#include "emulation/shared_memory.h"

namespace emulation {
namespace {

using boost::context::fiber;

/// Thread i has the same stack in every block.
struct KeptStack {
  // The odd cache line keeps the stacks' tops out of each other's cache sets.
  static constexpr std::size_t kBytes = (64 << 10) + 320;
  int thread;

  boost::context::stack_context allocate() const {
    static const auto stacks = std::make_unique_for_overwrite<std::byte[]>(kMaxThreads * kBytes);
    boost::context::stack_context stack;
    stack.size = kBytes;
    stack.sp = stacks.get() + (thread + 1) * kBytes;
    return stack;
  }
  void deallocate(boost::context::stack_context& /*stack*/) const {}
};

enum class State { kAtWarpInstruction, kAtBarrier, kEnded };

struct Thread {
  struct Copy {
    void* to;
    uint4 value;
  };

  fiber own;
  fiber scheduler;
  State state{};
  WarpInstruction instruction = nullptr;
  bool has_awaited_kernels = false;
  std::vector<Copy> copies;
};

struct Block {
  Block(int thread_count, std::size_t shared_bytes)
      : threads(thread_count),
        operands(thread_count),
        warp_barriers(thread_count / kWarp),
        shared(shared_bytes) {}

  std::vector<Thread> threads;
  std::vector<void*> operands;
  std::vector<int> warp_barriers;
  std::int64_t barriers = 0;
  SharedMemory shared;
};

Block* block = nullptr;

Thread& current() { return block->threads[threadIdx.x]; }

Access current_access() {
  const auto warp = static_cast<std::int16_t>(threadIdx.x / kWarp);
  return {block->barriers, block->warp_barriers[warp], warp,
          static_cast<std::int16_t>(threadIdx.x % kWarp)};
}

void pause(State state) {
  Thread& thread = current();
  thread.state = state;
  thread.scheduler = std::move(thread.scheduler).resume();
}

void start_thread(int index, const std::function<void()>& kernel) {
  Thread& thread = block->threads[index];
  thread.has_awaited_kernels = false;
  thread.own = fiber(std::allocator_arg, KeptStack{index}, [&](fiber&& scheduler) {
    thread.scheduler = std::move(scheduler);
    kernel();
    require(thread.has_awaited_kernels, "a thread ended without awaiting the earlier kernels");
    require(thread.copies.empty(), "a thread ended with copies under way");
    thread.state = State::kEnded;
    return std::move(thread.scheduler);
  });
}

/// Until it comes to a barrier, or ends.
State run_warp(int warp) {
  const std::span lanes = std::span(block->threads).subspan(warp * kWarp, kWarp);
  while (true) {
    for (int lane = 0; lane < kWarp; ++lane) {
      threadIdx = warp * kWarp + lane;
      lanes[lane].instruction = nullptr;
      lanes[lane].own = std::move(lanes[lane].own).resume();
    }
    const Thread& first = lanes.front();
    for (const Thread& lane : lanes) {
      require(lane.state == first.state && lane.instruction == first.instruction,
              "only some lanes came to a barrier, or to an instruction of the whole warp");
    }
    if (first.state != State::kAtWarpInstruction) return first.state;
    first.instruction(std::span(block->operands).subspan(warp * kWarp).first<kWarp>());
  }
}

void run_block(const std::function<void()>& kernel) {
  block->shared.forget();
  for (int i = 0; i < std::ssize(block->threads); ++i) start_thread(i, kernel);
  for (State state = State::kAtBarrier; state != State::kEnded; ++block->barriers) {
    state = run_warp(0);
    for (int warp = 1; warp < std::ssize(block->warp_barriers); ++warp) {
      require(run_warp(warp) == state, "only some warps came to a barrier");
    }
  }
}

void require_turn() {
  require(current().has_awaited_kernels, "an access before the earlier kernels have ended");
}

}  // namespace

void run_grid(int blocks, int threads, std::size_t shared_bytes,
              const std::function<void()>& kernel) {
  Block running(threads, shared_bytes);
  block = &running;
  blockDim = threads;
  // Backwards, so that a block which writes into the next one's place spoils the result.
  for (int index = blocks - 1; index >= 0; --index) {
    blockIdx = index;
    run_block(kernel);
  }
  block = nullptr;
}

void load(void* to, const void* address, std::size_t bytes, std::size_t alignment) {
  require(is_aligned(address, alignment), "a misaligned load");
  if (!card_memory::holds(address)) return block->shared.read(current_access(), to, address, bytes);
  require_turn();
  card_memory::read(to, address, bytes);
}

void store(void* address, const void* from, std::size_t bytes, std::size_t alignment) {
  require(is_aligned(address, alignment), "a misaligned store");
  if (!card_memory::holds(address)) {
    return block->shared.write(current_access(), address, from, bytes);
  }
  require_turn();
  card_memory::write(address, from, bytes);
}

void* shared_memory() { return block->shared.data(); }

uint4 load_weights(const void* address) {
  require(is_aligned(address, sizeof(uint4)), "a misaligned load");
  uint4 value;
  card_memory::read(&value, address, sizeof(value));
  return value;
}

void await_earlier_kernels() { current().has_awaited_kernels = true; }

void copy_async(void* to, const void* from, bool present) {
  require(is_aligned(to, sizeof(uint4)) && is_aligned(from, sizeof(uint4)), "a misaligned copy");
  require_turn();
  uint4 value;
  card_memory::read(&value, from, sizeof(value));  // Even an unused address should be a valid one.
  block->shared.begin_copy(current_access(), to, sizeof(value));
  current().copies.push_back({to, present ? value : uint4{}});
}

void await_copies() {
  for (const auto& [to, value] : current().copies) {
    block->shared.end_copy(current_access(), to, &value, sizeof(value));
  }
  current().copies.clear();
}

void run_as_warp(WarpInstruction instruction, void* operands) {
  current().instruction = instruction;
  block->operands[threadIdx.x] = operands;
  pause(State::kAtWarpInstruction);
}

void load_as_warp(void* to, const void* address) {
  require(is_aligned(address, sizeof(uint4)), "a misaligned row of a matrix");
  Access access = current_access();
  access.lane = Access::kSeveral;
  block->shared.read(access, to, address, sizeof(uint4));
}

}  // namespace emulation

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)

void __syncthreads() { emulation::pause(emulation::State::kAtBarrier); }

void __syncwarp() {
  using namespace emulation;
  run_as_warp([](auto) { ++block->warp_barriers[threadIdx.x / kWarp]; }, nullptr);
}

// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
