#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <set>
#include <stop_token>
#include <utility>

namespace stillframe {

/// A counting semaphore for bytes: threads reserve memory here before they allocate it. The budget
/// allocates nothing itself, and must outlive its leases.
class MemoryBudget {
 public:
  /// A reservation, which returns its bytes to the budget when it is destroyed.
  class Lease {
   public:
    /// An empty lease, which can grow later.
    explicit Lease(MemoryBudget& budget) : budget_(&budget) {}
    Lease(Lease&& other) noexcept
        : budget_(other.budget_), bytes_(std::exchange(other.bytes_, 0)) {}
    Lease& operator=(Lease&& other) noexcept;
    ~Lease() { shrink_to(0); }

    std::int64_t bytes() const { return bytes_; }
    /// Returns false instead of waiting, because two leases that both waited to grow could
    /// deadlock.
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

  /// Blocks until `bytes` are free, which must not exceed the capacity. Waiters are served strictly
  /// in order (lowest `priority` value, then arrival), so small requests cannot starve a large one.
  /// Throws `Cancelled` if `stop` is requested first.
  Lease take(std::int64_t bytes, const std::stop_token& stop = {}, int priority = 0);

 private:
  const std::int64_t capacity_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::int64_t used_ = 0;
  std::int64_t arrivals_ = 0;
  std::set<std::pair<int, std::int64_t>> waiting_;  // (priority, arrival) of each waiter.
};

}  // namespace stillframe
