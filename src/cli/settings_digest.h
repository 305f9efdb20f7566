#pragma once

#include "base/digest.h"
#include "cli/commands.h"

namespace stillframe::cli {

/// A digest of the flags for the model and its media that shape an answer. Those for memory and
/// speed may change between runs. The keys in existing output files depend on this digest, so a new
/// flag may change it only when it is set.
Digest digest_settings(const Settings& settings);

}  // namespace stillframe::cli
