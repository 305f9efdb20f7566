#pragma once

#include <span>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// An argsort from the highest score down. Ties go to the lower index, and NaN ranks last.
std::vector<int> rank(std::span<const double> scores);

/// The indices of the `count` highest scores, in ascending order of index.
std::vector<int> top_k(std::span<const double> scores, int count);

/// The top `quotas[group]` tokens of each group, in ascending order of index. If that is not
/// `count` tokens, the worst of them are dropped, or the best of the rest added, from any group.
std::vector<int> top_k_by_quota(std::span<const double> scores, const TokenGrid& grid,
                                std::vector<int> quotas, int count);

}  // namespace stillframe
