#pragma once

#include <span>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The tokens that the rate leaves, rounded down. The order of the arithmetic is part of the rule:
/// 1000 tokens at a rate of 0.8 leave 199.
int truncated_count(const PruneTask& task);

/// The tokens that the rate leaves, rounded to the nearest, and halves to the even number.
int rounded_count(const PruneTask& task);

/// `rounded_count`, but at least one token for each group.
int count_covering_groups(const PruneTask& task);

/// Where part `index` starts when `total` is cut into `parts` that differ by at most one.
int even_boundary(int total, int parts, int index);

/// The size of that part.
int even_share(int total, int parts, int index);

/// Cuts `total` into a part for each weight, each of 1 to `limit`. After its first one, a part gets
/// its share of the rest, rounded down. Leftovers go round the parts, largest fraction first.
std::vector<int> apportion(int total, std::span<const double> weights, int limit);

/// Equal shares if any logit is not finite.
std::vector<double> softmax(std::vector<double> logits, double temperature);

}  // namespace stillframe
