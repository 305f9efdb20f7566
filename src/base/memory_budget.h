#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <stop_token>
#include <utility>

namespace stillframe {

/// Shares a number of bytes among threads. It only counts them. Must outlive its leases.
class MemoryBudget {
 public:
  /// Gives its bytes back when it goes.
  class Lease {
   public:
    /// Of no bytes yet.
    explicit Lease(MemoryBudget& budget) : budget_(&budget) {}
    Lease(Lease&& other) noexcept
        : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    Lease& operator=(Lease&& other) noexcept;
    ~Lease() { shrink_to(0); }

    std::int64_t bytes() const { return bytes_; }
    /// Never waits, because two holders that waited for more could wait for each other.
    [[nodiscard]] bool try_grow_to(std::int64_t bytes);
    void shrink_to(std::int64_t bytes) noexcept;

   private:
    friend class MemoryBudget;

    MemoryBudget* budget_;
    std::int64_t bytes_ = 0;
  };

  explicit MemoryBudget(std::int64_t capacity) : capacity_(capacity) {}

  std::int64_t capacity() const { return capacity_; }
  std::int64_t used() const;

  /// Waits for all of `bytes`, which are within the capacity. The lowest priority goes first, and
  /// then the earliest, so that small takers cannot starve a large one. Throws `Cancelled`.
  Lease take(std::int64_t bytes, const std::stop_token& stop = {}, int priority = 0);

 private:
  const std::int64_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t used_ = 0;
  std::int64_t arrivals_ = 0;
  std::set<std::pair<int, std::int64_t>> waiting_;  // By priority and arrival.
};

}  // namespace stillframe
