#pragma once

#include <span>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The indices of `scores`, from the highest score down. Ties go to the lower index, and NaN ranks
/// with the lowest.
std::vector<int> rank(std::span<const double> scores);

/// The first `count` indices of that ranking, ascending.
std::vector<int> best(std::span<const double> scores, int count);

/// The best `quotas[group]` tokens of each group, ascending. If they do not add up to `count`, the
/// worst of them are dropped or the best of the others added, whatever their group.
std::vector<int> best_by_quota(std::span<const double> scores, const TokenGrid& grid,
                               std::vector<int> quotas, int count);

}  // namespace stillframe
