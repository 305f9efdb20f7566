#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <thread>

namespace stillframe::cli {

/// Blocks SIGTERM and SIGINT, so that they can be waited for. Threads that start later inherit the
/// mask.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  /// Whether `holds` came true before a signal came.
  bool wait_until(const std::function<bool()>& holds) const {
    while (!holds()) {
      if (is_pending()) {
        wait();
        return false;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    return true;
  }

  void wait() const {
    int signal = 0;
    sigwait(&signals_, &signal);
  }

 private:
  static bool is_pending() {
    sigset_t pending{};
    sigpending(&pending);
    return sigismember(&pending, SIGTERM) == 1 || sigismember(&pending, SIGINT) == 1;
  }

  sigset_t signals_{};
};

}  // namespace stillframe::cli
