#pragma once

// How many tokens a pruning rate keeps, and how that budget is shared among groups.

#include <span>
#include <vector>

#include "stillframe/pruner.h"

namespace stillframe {

/// The number of tokens to keep, rounded down in floating point, as vLLM's EVS does: 1000 tokens at
/// a rate of 0.8 leave 199, because 1 - 0.8 is slightly below 0.2.
int truncated_count(const PruneTask& task);

/// The number of tokens to keep, rounded to nearest with ties to even, like Python's `round`.
int rounded_count(const PruneTask& task);

/// `rounded_count`, but at least one token for each group.
int count_covering_groups(const PruneTask& task);

/// Where part `index` starts when `total` is cut into `parts` that differ by at most one.
int even_boundary(int total, int parts, int index);

/// The size of that part.
int even_share(int total, int parts, int index);

/// Shares `total` in proportion to `weights` by the largest remainder method, giving each part 1 to
/// `limit`. Every part gets 1, plus its share of the rest rounded down. What is left over is dealt
/// out in order of the largest fraction.
std::vector<int> apportion(int total, std::span<const double> weights, int limit);

/// Returns a uniform distribution if any logit is not finite.
std::vector<double> softmax(std::vector<double> logits, double temperature);

}  // namespace stillframe
