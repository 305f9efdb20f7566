#include "base/memory_budget.h"

#include "base/cancellation.h"
#include "base/error.h"

namespace stillframe {

MemoryBudget::Lease& MemoryBudget::Lease::operator=(Lease&& other) noexcept {
  shrink_to(0);
  budget_ = other.budget_;
  bytes_ = std::exchange(other.bytes_, 0);
  return *this;
}

bool MemoryBudget::Lease::try_grow_to(std::int64_t bytes) {
  if (bytes <= bytes_) return true;
  const std::scoped_lock lock(budget_->mutex_);
  if (bytes - bytes_ > budget_->capacity_ - budget_->used_) return false;
  budget_->used_ += bytes - std::exchange(bytes_, bytes);
  return true;
}

void MemoryBudget::Lease::shrink_to(std::int64_t bytes) noexcept {
  if (bytes >= bytes_) return;
  const std::scoped_lock lock(budget_->mutex_);
  budget_->used_ -= std::exchange(bytes_, bytes) - bytes;
  budget_->changed_.notify_all();
}

std::int64_t MemoryBudget::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

MemoryBudget::Lease MemoryBudget::take(std::int64_t bytes, const std::stop_token& stop,
                                       int priority) {
  expect(bytes >= 0 && bytes <= capacity_, "a lease that the budget could ever give");
  Lease lease(*this);
  if (bytes == 0) return lease;

  std::unique_lock lock(mutex_);
  const auto place = waiting_.emplace(priority, arrivals_++).first;
  const bool granted = changed_.wait(
      lock, stop, [&] { return place == waiting_.begin() && used_ + bytes <= capacity_; });
  waiting_.erase(place);
  changed_.notify_all();
  if (!granted) throw Cancelled();
  used_ += lease.bytes_ = bytes;
  return lease;
}

}  // namespace stillframe
