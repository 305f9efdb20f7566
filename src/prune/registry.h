#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The methods for this kind of media, in order of name.
std::vector<std::string> pruner_names(MediaKind kind);

struct PruningMethod {
  std::shared_ptr<const Pruner> pruner;
  PrunerTraits traits;  ///< Copied, so that no pruner's code runs under the registry's lock.
  /// New at each registration, so that no cache serves what an earlier one of that name chose.
  std::int64_t serial;
};

/// Nothing if there is no such method for this kind of media.
std::optional<PruningMethod> find_method(const std::string& name, MediaKind kind);

/// Null likewise.
inline std::shared_ptr<const Pruner> find_pruner(const std::string& name, MediaKind kind) {
  const std::optional<PruningMethod> method = find_method(name, kind);
  return method ? method->pruner : nullptr;
}

}  // namespace stillframe
