#pragma once

#include <memory>

#include "plugin/plugin.h"
#include "stillframe/pruner.h"

namespace stillframe::plugin {

/// Refuses a plugin that offers no pruner.
std::shared_ptr<const Pruner> make_pruner(const Plugin& plugin);

}  // namespace stillframe::plugin
