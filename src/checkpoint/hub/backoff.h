#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "checkpoint/hub/http.h"

namespace stillframe {

/// Exponential backoff between the attempts of one HTTP request. It honours Retry-After.
class Backoff {
 public:
  /// Sleeps and returns true if the request should be retried. Returns false at once if the failure
  /// is permanent, the attempts are used up, or the server asks for a longer wait than is left.
  bool wait_after(const HttpReply& reply) {
    if (!reply.worth_retrying || pause_ > kLongestPause || reply.retry_after > time_left_) {
      return false;
    }
    const auto pause = std::max<std::chrono::milliseconds>(pause_, reply.retry_after);
    std::this_thread::sleep_for(pause);
    time_left_ -= std::chrono::floor<std::chrono::seconds>(pause);
    pause_ *= 2;
    return true;
  }

 private:
  static constexpr std::chrono::seconds kLongestPause{2};

  std::chrono::milliseconds pause_{250};
  std::chrono::seconds time_left_{60};
};

}  // namespace stillframe
