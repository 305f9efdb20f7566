#pragma once

#include "models/family.h"

namespace stillframe {

/// Runs every operation that a request could ask of the model on `Platform::for_dry_run`, so that
/// one which the platform lacks is reported before any weights are downloaded. No model has to keep
/// a list of its operations.
void dry_run(const Family& family, const Platform& platform);

}  // namespace stillframe
