#pragma once

#include <coroutine>
#include <exception>
#include <functional>
#include <utility>

#include "platform/platform.h"

namespace stillframe::nn {

/// The stage at which a `Resumable` has paused. Its rows do not depend on each other.
struct PendingRows {
  int rows;
  double ops_per_row;  ///< An estimate. A multiply-add is two operations.
};

/// A forward pass that pauses between layers and between blocks of rows, so that the scheduler can
/// run decoder steps in the middle of a large image.
///
/// It is a coroutine that yields a tensor. One awaits others, and the innermost come from
/// `in_row_blocks`. What its arguments refer to must outlive it.
class [[nodiscard]] Resumable {
 public:
  struct promise_type;
  using Handle = std::coroutine_handle<promise_type>;

  struct promise_type {
    Resumable get_return_object() { return Resumable(Handle::from_promise(*this)); }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(Tensor value) { result = std::move(value); }
    void unhandled_exception() { failure = std::current_exception(); }

    Resumable* awaited = nullptr;  ///< If null, this coroutine itself has paused, at `pending`.
    PendingRows pending{};
    int granted_rows = 0;
    Tensor result;
    std::exception_ptr failure;
  };

  Resumable(Resumable&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Resumable() {
    if (handle_) handle_.destroy();
  }

  /// Whether the pass has returned or thrown.
  bool done() const { return handle_.done(); }
  PendingRows pending() const;
  /// Computes about `rows` of the pending rows, and pauses again. Returns how many it computed.
  int advance(int rows);
  /// Runs all that is left. Returns the result, or throws what the pass threw.
  Tensor finish();

  // For `co_await`.
  bool await_ready() const { return done(); }
  void await_suspend(Handle caller) { caller.promise().awaited = this; }
  Tensor await_resume() { return finish(); }

 private:
  explicit Resumable(Handle handle) : handle_(handle) {}

  Handle handle_;
};

/// Calls `compute` for consecutive blocks of rows, with a pause before each, and returns their
/// results one below another.
Resumable in_row_blocks(Platform& platform, PendingRows stage,
                        std::function<Tensor(int first, int count)> compute);

}  // namespace stillframe::nn
