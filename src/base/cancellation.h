#pragma once

#include <stdexcept>
#include <stop_token>

namespace stillframe {

/// Unwinds work that nobody is waiting for any more.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the request was cancelled") {}
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

}  // namespace stillframe
