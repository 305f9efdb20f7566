#pragma once

#include <mutex>
#include <optional>

#include "base/digest.h"

namespace stillframe {

/// A digest that is computed on first use and then kept. If computing it throws, for example on
/// cancellation, the next call tries again.
class LazyDigest {
 public:
  Digest get(const auto& compute) const {
    const std::scoped_lock lock(mutex_);
    if (!digest_) digest_ = compute();
    return *digest_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<Digest> digest_;
};

}  // namespace stillframe
