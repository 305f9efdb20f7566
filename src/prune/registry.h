#pragma once

// prune/ holds visual token pruning and change detection. The pruning methods (EVS, VidCom2 and
// others) are one file each in methods/, implement `Pruner`, and are looked up here by name.
// changes.h finds the patches of a video that changed.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The names of the methods that support this kind of media, sorted.
std::vector<std::string> pruner_names(MediaKind kind);

struct PruningMethod {
  std::shared_ptr<const Pruner> pruner;
  PrunerTraits traits;  ///< A copy, so that no pruner's code runs under the registry's lock.
  /// Unique to each registration. It is part of cache keys, so that a pruner which replaces another
  /// of the same name never gets the old one's cached results.
  std::int64_t serial;
};

/// Returns nullopt if no method of this name supports this kind of media.
std::optional<PruningMethod> find_method(const std::string& name, MediaKind kind);

/// Like `find_method`, but returns only the pruner, or nullptr.
inline std::shared_ptr<const Pruner> find_pruner(const std::string& name, MediaKind kind) {
  const std::optional<PruningMethod> method = find_method(name, kind);
  return method ? method->pruner : nullptr;
}

}  // namespace stillframe
