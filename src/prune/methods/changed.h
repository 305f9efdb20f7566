#pragma once

#include "stillframe/pruner.h"

namespace stillframe {

/// Whether this is the built-in `changed` pruner, and not another that was registered in its name.
/// It keeps exactly `PruneTask::changed`, so the engine applies it to each slice as that is
/// encoded.
bool is_changed_pruner(const Pruner& pruner);

}  // namespace stillframe
