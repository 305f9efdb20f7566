#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "checkpoint/hub/http.h"

namespace stillframe {

/// Pauses between the tries of one request: twice as long each time, or as long as the server asks.
class Backoff {
 public:
  /// False, with no pause, if the request is not to be tried again: the failure will not pass, the
  /// tries are used up, or the server asks for more time than is left.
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
