#pragma once

#include <memory>
#include <string>

#include "checkpoint/hub/settings.h"
#include "checkpoint/repository.h"

namespace stillframe {

/// A model on the hub, pinned to the commit that its revision resolves to now, or to the cached
/// commit if the hub does not answer promptly. `model` must be a valid hub name.
std::unique_ptr<Repository> open_hub_repository(const std::string& model,
                                                const RepositoryOptions& options,
                                                const HubSettings& settings);

}  // namespace stillframe
