#pragma once

#include <memory>

#include "platform/platform.h"
#include "stillframe/engine.h"

namespace stillframe {

/// The threads that the options ask for.
int thread_count(const EngineOptions& options);

std::unique_ptr<Platform> open_device(const EngineOptions& options);

}  // namespace stillframe
