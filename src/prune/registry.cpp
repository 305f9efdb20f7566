#include "prune/registry.h"

#include <map>
#include <mutex>
#include <utility>

#include "base/error.h"

namespace stillframe {
namespace {

bool supports(const PruningMethod& method, MediaKind kind) {
  return kind == MediaKind::kImage ? method.traits.images : method.traits.videos;
}

struct Registry {
  std::mutex mutex;
  std::map<std::string, PruningMethod> methods;
  std::int64_t registrations = 0;
};

/// Constructed on first use, because methods register before `main`, in no defined order.
Registry& registry() {
  static Registry instance;
  return instance;
}

}  // namespace

void register_pruner(const std::string& name, std::shared_ptr<const Pruner> pruner) {
  if (name.empty()) fail("register_pruner: the name is empty");
  if (!pruner) fail("register_pruner: the pruner for '{}' is null", name);
  const PrunerTraits traits = pruner->traits();
  PruningMethod method{std::move(pruner), traits, 0};

  const std::scoped_lock lock(registry().mutex);
  method.serial = ++registry().registrations;
  // Swapped, so that the pruner it replaces is destroyed after the lock is released.
  std::swap(registry().methods[name], method);
}

std::vector<std::string> pruner_names(MediaKind kind) {
  const std::scoped_lock lock(registry().mutex);
  std::vector<std::string> names;
  for (const auto& [name, method] : registry().methods) {
    if (supports(method, kind)) names.push_back(name);
  }
  return names;
}

std::optional<PruningMethod> find_method(const std::string& name, MediaKind kind) {
  const std::scoped_lock lock(registry().mutex);
  const auto found = registry().methods.find(name);
  if (found == registry().methods.end() || !supports(found->second, kind)) return std::nullopt;
  return found->second;
}

}  // namespace stillframe
