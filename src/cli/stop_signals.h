#pragma once

#include <csignal>
#include <functional>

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
    constexpr timespec kTick{.tv_sec = 0, .tv_nsec = 20'000'000};
    while (!holds()) {
      if (sigtimedwait(&signals_, nullptr, &kTick) > 0) return false;
    }
    return true;
  }

  void wait() const {
    while (sigwaitinfo(&signals_, nullptr) < 0) {
    }
  }

 private:
  sigset_t signals_{};
};

}  // namespace stillframe::cli
