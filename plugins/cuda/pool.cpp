#include "pool.h"

#include <algorithm>
#include <bit>

#include "card.h"

namespace stillframe::cuda {

Pool::Pool(cudaStream_t stream) : stream_(stream) {
  // By default the driver unmaps all freed memory whenever the host waits, which is in every step.
  std::uint64_t kept_bytes = UINT64_MAX;
  check(cudaDeviceGetDefaultMemPool(&drivers_pool_, kCardIndex), "find the card's memory pool");
  check(cudaMemPoolSetAttribute(drivers_pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "keep freed memory");
}

Pool::~Pool() {
  idle_.clear();
  cudaStreamSynchronize(stream_);
  cudaMemPoolTrimTo(drivers_pool_, 0);
}

std::int64_t Pool::block_size(std::int64_t bytes) {
  const auto doubling =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(bytes)));
  const std::int64_t step = std::max<std::int64_t>(doubling / 8, kCardAlignment);
  return (bytes + step - 1) / step * step;
}

Pool::Lease Pool::take(std::int64_t bytes) {
  const std::int64_t size = block_size(bytes);
  Lease lease;
  lease.pool_ = this;
  if (const auto idle = std::ranges::find(idle_, size, &Block::bytes); idle != idle_.end()) {
    lease.block_.splice(lease.block_.end(), idle_, idle);
    idle_bytes_ -= size;
  } else {
    trim_to(ceiling_ - size);
    lease.block_.push_back({take_outright(size), size});
  }
  leased_bytes_ += size;
  return lease;
}

CardMemory Pool::take_outright(std::int64_t bytes) {
  void* memory = nullptr;
  cudaError_t status = cudaMallocAsync(&memory, bytes, stream_);
  if (status == cudaErrorMemoryAllocation) {
    // The driver can join what was freed into larger pieces only once the stream is done with it.
    trim_to(0);
    check(cudaStreamSynchronize(stream_), "finish its work");
    status = cudaMallocAsync(&memory, bytes, stream_);
  }
  if (status == cudaErrorMemoryAllocation) {
    throw std::runtime_error("the card has no room for " + std::to_string(bytes) +
                             " more bytes; is another program using it?");
  }
  check(status, "allocate memory");
  return {memory, FreeInOrder{stream_}};
}

void Pool::limit(std::int64_t bytes) {
  ceiling_ = leased_bytes_ + std::min(bytes, INT64_MAX - leased_bytes_);
  trim_to(ceiling_);
}

void Pool::give_back(Blocks& block) noexcept {
  leased_bytes_ -= block.front().bytes;
  idle_bytes_ += block.front().bytes;
  idle_.splice(idle_.begin(), block);
  trim_to(ceiling_);
}

void Pool::trim_to(std::int64_t bytes) noexcept {
  while (!idle_.empty() && leased_bytes_ + idle_bytes_ > bytes) {
    idle_bytes_ -= idle_.back().bytes;
    idle_.pop_back();
  }
}

}  // namespace stillframe::cuda
