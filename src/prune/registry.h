#pragma once

#include <memory>
#include <string>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The methods for this kind of media, in order of name.
std::vector<std::string> pruner_names(MediaKind kind);

/// Null if there is no such method for this kind of media.
std::shared_ptr<const Pruner> find_pruner(const std::string& name, MediaKind kind);

}  // namespace stillframe
