#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace stillframe {

/// A value that is made when it is first needed. Copies share it, and any thread may ask for it.
template <class T>
class Lazy {
 public:
  explicit Lazy(std::function<T()> make) : state_(std::make_shared<State>()) {
    state_->make = std::move(make);
  }

  const T& operator*() const {
    const std::scoped_lock lock(state_->mutex);
    if (!state_->value) state_->value.emplace(state_->make());
    return *state_->value;
  }
  const T* operator->() const { return &**this; }

 private:
  struct State {
    std::mutex mutex;
    std::function<T()> make;
    std::optional<T> value;
  };

  std::shared_ptr<State> state_;
};

}  // namespace stillframe
