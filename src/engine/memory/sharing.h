#pragma once

#include <optional>
#include <vector>

#include "engine/memory/memory_plan.h"

namespace stillframe {

/// One part's claim on the memory that the fixed parts leave.
struct Claim {
  MemoryPart* part;                     ///< With the bytes that it would like.
  int shares;                           ///< Its weight when there is not enough for all.
  std::optional<std::int64_t> given{};  ///< A size that the user has set, which is never cut.
};

/// Cuts the parts until they fit in `bytes`, by weighted max-min fairness: the largest for their
/// shares are cut first. Refuses sizes that the user gave if they do not fit.
void share_out(std::int64_t bytes, std::vector<Claim> claims);

}  // namespace stillframe
