#include <cuda_runtime.h>

#include <deque>
#include <map>
#include <memory>
#include <mutex>

#include "emulation/block.h"
#include "emulation/card_memory.h"
#include "emulation/machine.h"

// NOLINTBEGIN(readability-identifier-naming)

struct CUstream_st {
  std::deque<std::function<void()>> queued;
  std::size_t done = 0;

  std::size_t end() const { return done + queued.size(); }

  void run_until(std::size_t position) {
    if (done < position) ++emulation::counts.waits;
    for (; done < position; ++done) {
      queued.front()();
      queued.pop_front();
    }
  }
};

struct CUevent_st {
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
};

namespace emulation {
namespace {

constexpr std::size_t kDefaultSharedBytes = 48 << 10;
constexpr int kMaxSharedBytes = 99 << 10;  // Of compute capability 8.6 and 8.9.

struct Pinned {
  std::unique_ptr<std::byte[]> bytes;
  std::size_t size;
};

std::recursive_mutex mutex;
std::map<const void*, Pinned> pinned;
std::map<KernelId, std::size_t> allowed_shared_bytes;

/// A copy to or from other memory would make the host wait.
void require_pinned(const void* start, std::size_t bytes) {
  const auto after = pinned.upper_bound(start);
  require(after != pinned.begin(), "a copy with memory that is not pinned");
  const Pinned& memory = std::prev(after)->second;
  require(static_cast<const std::byte*>(start) + bytes <= memory.bytes.get() + memory.size,
          "a copy with memory that is not pinned");
}

}  // namespace

void enqueue(cudaStream_t stream, std::function<void()> work) {
  const std::scoped_lock lock(mutex);
  require(stream != nullptr, "work on the default stream");
  stream->queued.push_back(std::move(work));
}

void allow_shared_bytes(KernelId kernel, int bytes) {
  const std::scoped_lock lock(mutex);
  require(bytes <= kMaxSharedBytes, "more shared memory than the card has");
  allowed_shared_bytes[kernel] = bytes;
}

void launch(KernelId kernel, const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const std::scoped_lock lock(mutex);
  const unsigned blocks = config.gridDim.x;
  const unsigned threads = config.blockDim.x;
  const std::size_t shared_bytes = config.dynamicSmemBytes;
  require(blocks >= 1 && blocks < 1U << 31, "a grid of an impossible size");
  require(threads >= kWarp && threads <= kMaxThreads && threads % kWarp == 0,
          "a block that is not 1 to 32 whole warps");
  require(shared_bytes <= std::max(kDefaultSharedBytes, allowed_shared_bytes[kernel]),
          "more shared memory than the kernel was allowed");
  require(config.numAttrs == 0 || machine.major >= 9, "overlapping kernels on an older card");
  ++counts.kernels;
  enqueue(config.stream, [=, thread = std::move(thread)] {
    run_grid(static_cast<int>(blocks), static_cast<int>(threads), shared_bytes, thread);
  });
}

}  // namespace emulation

using namespace emulation;

const char* cudaGetErrorString(cudaError_t status) {
  constexpr const char* kNames[] = {"no error", "out of memory", "insufficient driver",
                                    "no device"};
  return kNames[status];
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = machine.driver_version;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (machine.driver_version / 1000 < CUDART_VERSION / 1000) return cudaErrorInsufficientDriver;
  *count = machine.cards;
  return machine.cards > 0 ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {"an emulated card", machine.major, machine.minor, machine.multiprocessors, 1,
                 228 << 10};
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) {
  int count = 0;
  return cudaGetDeviceCount(&count);
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  const std::scoped_lock lock(mutex);
  *free_bytes = machine.memory_bytes - counts.held_bytes;
  *total_bytes = machine.memory_bytes;
  return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned /*flags*/) {
  *stream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  stream->run_until(stream->end());
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  cudaStreamSynchronize(stream);
  delete stream;
  return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) {
  *event = new CUevent_st;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  *event = {stream, stream->end()};
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  const std::scoped_lock lock(mutex);
  if (event->stream != nullptr) event->stream->run_until(event->position);
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  const std::scoped_lock lock(mutex);
  Pinned made{std::make_unique_for_overwrite<std::byte[]>(bytes), bytes};
  *memory = made.bytes.get();
  pinned[*memory] = std::move(made);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  const std::scoped_lock lock(mutex);
  require(pinned.erase(memory) == 1, "freeing memory that is not pinned");
  return cudaSuccess;
}

// Freed memory goes straight back to the host here, so the driver's pool has nothing to do.
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* /*pool*/, int /*device*/) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*attribute*/,
                                    void* /*value*/) {
  return cudaSuccess;
}
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t /*pool*/, std::size_t /*kept_bytes*/) {
  return cudaSuccess;
}

cudaError_t cudaMallocAsync(void** memory, std::size_t bytes, cudaStream_t /*stream*/) {
  const std::scoped_lock lock(mutex);
  const auto size = static_cast<std::int64_t>(bytes);
  if (counts.held_bytes + size > machine.memory_bytes) return cudaErrorMemoryAllocation;
  counts.held_bytes += size;
  ++counts.allocations;
  *memory = card_memory::allocate(bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeAsync(void* memory, cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  counts.held_bytes -= static_cast<std::int64_t>(card_memory::size_of(memory));
  enqueue(stream, [memory] { card_memory::release(memory); });
  return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  const std::scoped_lock lock(mutex);
  const bool to_card = kind == cudaMemcpyHostToDevice;
  counts.copies_to_card += to_card ? 1 : 0;
  enqueue(stream, [=] {
    require_pinned(to_card ? from : to, bytes);
    (to_card ? card_memory::write : card_memory::read)(to, from, bytes);
  });
  return cudaSuccess;
}

// NOLINTEND(readability-identifier-naming)
