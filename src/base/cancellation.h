#pragma once

#include <chrono>
#include <stdexcept>
#include <stop_token>

namespace stillframe {

/// Thrown to unwind the work of a cancelled request, so that destructors release what it holds.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the request was cancelled") {}
};

inline void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw Cancelled();
}

/// Throws `Cancelled` as soon as a stop is requested.
void sleep_for(std::chrono::duration<double> time, const std::stop_token& stop);

}  // namespace stillframe
