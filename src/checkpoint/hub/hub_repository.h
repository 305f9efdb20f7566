#pragma once

#include <memory>
#include <string>

#include "checkpoint/hub/settings.h"
#include "checkpoint/repository.h"

namespace stillframe {

/// A model on the hub, held at the commit that its revision stands for at this moment, or at the
/// cached one if the hub does not answer at once. `model` must be a valid hub name.
std::unique_ptr<Repository> open_hub_repository(const std::string& model,
                                                const RepositoryOptions& options,
                                                const HubSettings& settings);

}  // namespace stillframe
