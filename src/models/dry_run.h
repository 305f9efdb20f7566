#pragma once

#include "models/family.h"

namespace stillframe {

/// Takes a model through all that a request can ask of it, on the platform's stand-in. So what the
/// platform cannot do shows before any weights are downloaded. A model needs no list of its
/// operations, which could go out of date.
void dry_run(const Family& family, const Platform& platform);

}  // namespace stillframe
