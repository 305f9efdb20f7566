#pragma once

#include <chrono>
#include <mutex>

namespace stillframe {

/// Limits the processor time and the stack that XGrammar may take on this thread, while it exists.
/// It counts the thread's own time, so a busy machine refuses no grammar that an idle one takes.
///
/// Work that turns out to be slow waits for all other such work. So however many requests bring
/// slow grammars, they take one core and the memory of one between them.
class GrammarWorkLimit {
 public:
  using Duration = std::chrono::nanoseconds;

  /// The most that compiling may take, or finding one token's mask.
  static constexpr std::chrono::seconds kMost{1};

  /// `left` is what remains of `kMost`.
  explicit GrammarWorkLimit(Duration left = kMost);
  GrammarWorkLimit(const GrammarWorkLimit&) = delete;
  GrammarWorkLimit& operator=(const GrammarWorkLimit&) = delete;
  ~GrammarWorkLimit();

  /// Roughly: the clock starts only after the first few hundred steps, which is all that most
  /// tokens take.
  Duration spent() const { return spent_; }

  /// Fails with `kTooLarge` once the time is up. XGrammar's innermost loops call it.
  void count_step();

 private:
  static constexpr unsigned kStepsPerCheck = 256;

  void check_time();

  Duration left_;
  const char* stack_start_;
  Duration start_{};
  Duration spent_{};
  unsigned steps_ = 0;
  std::unique_lock<std::mutex> slow_lane_;
};

}  // namespace stillframe
