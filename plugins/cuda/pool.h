#pragma once

#include <cstdint>
#include <list>

#include "handles.h"

namespace stillframe::cuda {

/// A caching allocator for one stream. A stream's work is done in order, so a block can be handed
/// out again as soon as it is released, and a step like the last one makes no call to the driver.
class Pool {
  struct Block {
    CardMemory memory;
    std::int64_t bytes;
  };
  using Blocks = std::list<Block>;  // Blocks move between lists without allocating, or throwing.

 public:
  /// Owns a block, and gives it back to the pool when it is destroyed.
  class Lease {
   public:
    Lease() = default;
    Lease(Lease&& other) noexcept = default;
    Lease& operator=(Lease&& other) noexcept {
      std::swap(pool_, other.pool_);
      block_.swap(other.block_);
      return *this;
    }
    ~Lease() {
      if (!block_.empty()) pool_->give_back(block_);
    }

    template <class T>
    T* as() const {
      return block_.empty() ? nullptr : static_cast<T*>(block_.front().memory.get());
    }

   private:
    friend Pool;
    Pool* pool_ = nullptr;
    Blocks block_;
  };

  explicit Pool(cudaStream_t stream);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  Lease take(std::int64_t bytes);

  /// For weights, KV pages and kept embeddings: of the exact size, and outside the pool and its
  /// limit.
  CardMemory take_outright(std::int64_t bytes);

  /// From now on, idle blocks are kept only while all blocks together take at most `bytes` more
  /// than those that are in use now.
  void limit(std::int64_t bytes);

  /// Rounds up to one of eight size classes per power of two, so that steps of nearly equal size
  /// share their blocks.
  static std::int64_t block_size(std::int64_t bytes);

 private:
  void give_back(Blocks& block) noexcept;
  void trim_to(std::int64_t bytes) noexcept;

  cudaStream_t stream_;
  cudaMemPool_t drivers_pool_ = nullptr;
  Blocks idle_;  // The latest to be released comes first.
  std::int64_t idle_bytes_ = 0;
  std::int64_t leased_bytes_ = 0;
  std::int64_t ceiling_ = 64 << 20;  // Until `limit` is called.
};

}  // namespace stillframe::cuda
