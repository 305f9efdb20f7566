// The other tests pass only if the emulated card has no complaint. These show that it can have one.

#include "kernels/launch.cuh"
#include "on_card.h"
#include "pool.h"

namespace stillframe::cuda {
namespace {

/// Runs one block of two warps, with 64 bytes of each kind of memory.
void run(void (*kernel)(char* card, char* shared)) {
  const Stream stream = make_stream();
  const CardMemory memory = Pool(stream.get()).take_outright(64);
  const auto start = +[](decltype(kernel) body, char* card) {
    await_earlier_kernels();
    body(card, shared_memory<char>());
  };
  launch({stream.get(), true}, {1, 2 * kWarp, 64}, start, kernel, static_cast<char*>(memory.get()));
}

void pass_between_warps(char* shared, int writer, bool has_barrier) {
  if (static_cast<int>(threadIdx.x) == writer) store(shared, 1);
  if (has_barrier) __syncthreads();
  if (static_cast<int>(threadIdx.x) == kWarp - writer) load<int>(shared);
}

TEST(EmulationDeathTest, CatchesBadAddresses) {
  run([](char* card, char*) { load<uint4>(card + 48); });
  EXPECT_DEATH(run([](char* card, char*) { load<uint4>(card + 64); }), "outside its allocation");
  EXPECT_DEATH(run([](char* card, char*) { load<uint4>(card + 8); }), "misaligned");
  EXPECT_DEATH(run([](char*, char* shared) { load<int>(shared + 64); }), "outside shared memory");
}

TEST(EmulationDeathTest, CatchesRacesWhicheverWarpRunsFirst) {
  run([](char*, char* shared) { pass_between_warps(shared, 0, true); });
  EXPECT_DEATH(run([](char*, char* shared) { pass_between_warps(shared, 0, false); }), "a race");
  EXPECT_DEATH(run([](char*, char* shared) { pass_between_warps(shared, kWarp, false); }),
               "a race");
}

TEST(EmulationDeathTest, CatchesACopyThatIsNotAwaited) {
  const auto kernel = [](char* card, char* shared) {
    if (threadIdx.x > 0) return;
    copy_async(shared, card, true);
    load<int>(shared);
  };
  EXPECT_DEATH(run(kernel), "has not been waited for");
}

TEST(EmulationDeathTest, CatchesAShuffleOfSomeLanes) {
  const auto kernel = [](char*, char*) {
    if (threadIdx.x > 0) __shfl_xor_sync(kAllLanes, 1, 1);
  };
  EXPECT_DEATH(run(kernel), "only some lanes");
}

}  // namespace
}  // namespace stillframe::cuda
