#pragma once

#include <optional>
#include <vector>

#include "engine/memory/memory_plan.h"

namespace stillframe {

struct Claim {
  MemoryPart* part;  ///< With the bytes that it would like.
  int shares;
  std::optional<std::int64_t> given{};  ///< By the user, which overrides both.
};

/// Cuts the parts until they fit `bytes`: each gets what it would like, or else as much for each of
/// its shares as any other gets. Refuses sizes that were given and do not fit.
void share_out(std::int64_t bytes, std::vector<Claim> claims);

}  // namespace stillframe
