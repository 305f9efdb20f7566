#pragma once

#include <list>
#include <memory>
#include <mutex>

namespace stillframe::plugin {

/// Lets any thread drop a device's memory, although only one thread at a time may call a plugin.
/// What is dropped waits in a list, until the thread that uses the platform releases it.
class DeferredRelease {
 public:
  /// A handle to the same memory, whose last copy only moves `memory` to the list.
  std::shared_ptr<void> share(std::shared_ptr<void> memory) {
    void* const address = memory.get();
    // The list's node is made here, so that dropping the handle cannot fail.
    return {address, [dropped = dropped_, node = List{std::move(memory)}](void*) mutable {
              const std::scoped_lock lock(dropped->mutex);
              dropped->memory.splice(dropped->memory.end(), node);
            }};
  }

  void release_dropped() {
    List released;  // Declared first, so that the plugin is called after the lock is given up.
    const std::scoped_lock lock(dropped_->mutex);
    released.swap(dropped_->memory);
  }

 private:
  using List = std::list<std::shared_ptr<void>>;

  struct Dropped {
    std::mutex mutex;
    List memory;
  };

  std::shared_ptr<Dropped> dropped_ = std::make_shared<Dropped>();
};

}  // namespace stillframe::plugin
