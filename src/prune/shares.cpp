#include "prune/shares.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "base/error.h"
#include "prune/ranking.h"

namespace stillframe {

int truncated_count(const PruneTask& task) {
  return static_cast<int>(task.grid.size() * (1 - task.rate));
}

int rounded_count(const PruneTask& task) {
  return static_cast<int>(std::lrint((1 - task.rate) * task.grid.groups * task.grid.group_size()));
}

int count_covering_groups(const PruneTask& task) {
  return std::max(task.grid.groups, rounded_count(task));
}

int even_boundary(int total, int parts, int index) {
  return static_cast<int>(std::int64_t{total} * index / parts);
}

int even_share(int total, int parts, int index) {
  return even_boundary(total, parts, index + 1) - even_boundary(total, parts, index);
}

std::vector<int> apportion(int total, std::span<const double> weights, int limit) {
  const std::ptrdiff_t part_count = std::ssize(weights);
  expect(total >= part_count && total <= part_count * limit, "a total that fits the parts");
  const double weight_sum = std::accumulate(weights.begin(), weights.end(), 0.0);

  std::vector<int> parts;
  std::vector<double> fractions;
  for (const double weight : weights) {
    const double share = static_cast<double>(total - part_count) * weight / weight_sum;
    parts.push_back(std::min(1 + static_cast<int>(share), limit));
    fractions.push_back(share - std::floor(share));
  }

  // It takes more than one round only when the limit has cut some parts short.
  const std::vector<int> turns = rank(fractions);
  int leftovers = total - std::accumulate(parts.begin(), parts.end(), 0);
  for (std::size_t turn = 0; leftovers > 0; ++turn) {
    int& part = parts[turns[turn % turns.size()]];
    if (part == limit) continue;
    ++part;
    --leftovers;
  }
  return parts;
}

std::vector<double> softmax(std::vector<double> logits, double temperature) {
  if (!std::ranges::all_of(logits, [](double logit) { return std::isfinite(logit); })) {
    std::ranges::fill(logits, 0);
  }
  const double largest = std::ranges::max(logits);
  for (double& value : logits) value = std::exp((value - largest) / temperature);
  const double sum = std::accumulate(logits.begin(), logits.end(), 0.0);
  for (double& value : logits) value /= sum;
  return logits;
}

}  // namespace stillframe
