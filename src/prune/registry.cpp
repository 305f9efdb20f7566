#include "prune/registry.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace stillframe {
namespace {

struct Method {
  std::shared_ptr<const Pruner> pruner;
  PrunerTraits traits;  ///< Copied, so that no pruner's code runs under the lock.

  bool serves(MediaKind kind) const {
    return kind == MediaKind::kImage ? traits.images : traits.videos;
  }
};

struct Registry {
  std::mutex mutex;
  std::map<std::string, Method> methods;
};

/// Made on first use, because methods register before `main`, in no set order.
Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void register_pruner(const std::string& name, std::shared_ptr<const Pruner> pruner) {
  if (name.empty()) fail("register_pruner: the name is empty");
  if (!pruner) fail("register_pruner: the pruner for '{}' is null", name);
  const PrunerTraits traits = pruner->traits();
  Method method{std::move(pruner), traits};

  const std::scoped_lock lock(registry().mutex);
  // Swapped, so that the pruner it replaces is destroyed after the lock is released.
  std::swap(registry().methods[name], method);
}

std::vector<std::string> pruner_names(MediaKind kind) {
  const std::scoped_lock lock(registry().mutex);
  std::vector<std::string> names;
  for (const auto& [name, method] : registry().methods) {
    if (method.serves(kind)) names.push_back(name);
  }
  return names;
}

std::shared_ptr<const Pruner> find_pruner(const std::string& name, MediaKind kind) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().methods.find(name);
  if (found == registry().methods.end() || !found->second.serves(kind)) return nullptr;
  return found->second.pruner;
}

}  // namespace stillframe
