// What XGrammar calls back: see cmake/xgrammar.

#include "grammar/work_limit.h"

#include <algorithm>
#include <ctime>
#include <string>

#include "base/error.h"
#include "base/numbers.h"

namespace stillframe {
namespace {

thread_local GrammarWorkLimit* limit_of_thread = nullptr;

GrammarWorkLimit::Duration thread_time() {
  std::timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

GrammarWorkLimit::GrammarWorkLimit(Duration left)
    : left_(left), stack_start_(static_cast<const char*>(__builtin_frame_address(0))) {
  expect(limit_of_thread == nullptr, "one limit to a thread");
  limit_of_thread = this;
}

GrammarWorkLimit::~GrammarWorkLimit() { limit_of_thread = nullptr; }

void GrammarWorkLimit::count_step() {
  // XGrammar follows references by recursion. The stack grows downwards.
  if (stack_start_ - static_cast<const char*>(__builtin_frame_address(0)) > kMebibyte) {
    fail({.kind = ErrorKind::kTooLarge, .cause = "its chain of references is too long"});
  }
  if (++steps_ % kStepsPerCheck == 0) check_time();
}

void GrammarWorkLimit::check_time() {
  if (steps_ == kStepsPerCheck) start_ = thread_time();
  spent_ = thread_time() - start_;
  if (spent_ > left_) {
    fail({.kind = ErrorKind::kTooLarge,
          .cause = fmt::format("it takes more than the limit of {} s of work", kMost.count()),
          .remedies = {{"make it smaller or less ambiguous"}}});
  }
  constexpr std::chrono::milliseconds kSlow{200};
  static std::mutex slow_lane;
  if (spent_ > kSlow && !slow_lane_) slow_lane_ = std::unique_lock(slow_lane);
}

}  // namespace stillframe

// NOLINTBEGIN(readability-identifier-naming): these names are XGrammar's.
namespace xgrammar {

void CountWork() {
  if (stillframe::limit_of_thread) stillframe::limit_of_thread->count_step();
}

[[noreturn]] void LogFatalImpl(const std::string& /*file*/, int /*line*/, const std::string& text) {
  stillframe::fail("{:.300}", text);
}

/// XGrammar warns when it ignores part of a schema or a pattern. Its answers might then not be
/// valid, so a warning is a refusal, without the part that says how XGrammar would go on.
void LogMessageImpl(const std::string& /*file*/, int /*line*/, int /*level*/,
                    const std::string& text) {
  const std::size_t end = std::min(text.find("; "), text.find(" and is ignored"));
  stillframe::fail("{:.300}", text.substr(0, end));
}

}  // namespace xgrammar
// NOLINTEND(readability-identifier-naming)
