#pragma once

#include <chrono>
#include <mutex>

namespace stillframe {

/// Limits the processor time that XGrammar may take on this thread, for as long as it exists. It
/// counts the thread's own time, so a busy machine refuses no grammar that an idle one takes.
///
/// Work that turns out to be slow waits for all other such work. So however many requests bring
/// slow grammars, they take one core and the memory of one between them.
class GrammarWorkLimit {
 public:
  using Duration = std::chrono::nanoseconds;

  explicit GrammarWorkLimit(Duration most);
  GrammarWorkLimit(const GrammarWorkLimit&) = delete;
  GrammarWorkLimit& operator=(const GrammarWorkLimit&) = delete;
  ~GrammarWorkLimit();

  /// Roughly: the clock starts only after the first few hundred steps, which is all that most
  /// tokens take.
  Duration spent() const { return spent_; }

  /// Fails with `kTooLarge` once the time is up. XGrammar's innermost loops call it.
  void count_step() {
    if (++steps_ % kStepsPerCheck == 0) check();
  }

 private:
  static constexpr unsigned kStepsPerCheck = 256;

  void check();

  Duration most_;
  Duration start_{};
  Duration spent_{};
  unsigned steps_ = 0;
  std::unique_lock<std::mutex> slow_lane_;
};

}  // namespace stillframe
