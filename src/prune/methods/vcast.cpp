// V-CAST (arXiv 2603.27650). The groups' mean tokens trace a path, and groups where it bends keep
// more. Each keeps the tokens that are long and point away from its mean.

#include <algorithm>
#include <functional>

#include "prune/cells.h"
#include "prune/ranking.h"
#include "prune/registration.h"
#include "prune/shares.h"
#include "prune/vectors.h"

namespace stillframe {
namespace {

constexpr double kTemperature = 0.7;
constexpr double kBendAtEnds = 1;

std::vector<float> step_between(std::span<const float> from, std::span<const float> to) {
  std::vector<float> step(from.size());
  std::ranges::transform(to, from, step.begin(), std::minus{});
  return step;
}

/// path: [groups, width]
std::vector<double> bends_along(const std::vector<std::vector<float>>& path) {
  std::vector<double> bends(path.size(), kBendAtEnds);
  for (std::size_t group = 1; group + 1 < path.size(); ++group) {
    bends[group] = cosine_distance(step_between(path[group - 1], path[group]),
                                   step_between(path[group], path[group + 1]));
  }
  return bends;
}

/// The lengths of `tokens`, scaled to run from 0 to 1. They are all 0 if they are equal.
std::vector<double> relative_lengths(const Embeddings& embeddings, std::span<const int> tokens) {
  std::vector<double> lengths;
  for (const int token : tokens) lengths.push_back(length(embeddings[token]));
  const auto [shortest, longest] = std::ranges::minmax(lengths);
  for (double& value : lengths) {
    value = longest > shortest ? (value - shortest) / (longest - shortest) : 0;
  }
  return lengths;
}

class VCast final : public Pruner {
 public:
  PrunerTraits traits() const override { return {.images = false}; }

  std::optional<int> count(const PruneTask& task) const override {
    return count_covering_groups(task);
  }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    const TokenGrid& grid = task.grid;
    std::vector<std::vector<float>> path(grid.groups);
    std::vector<double> scores(grid.size());
    for (int group = 0; group < grid.groups; ++group) {
      const std::vector<int> tokens = group_tokens(grid, group);
      path[group] = mean_of(embeddings, tokens);
      normalize(path[group]);
      const std::vector<double> lengths = relative_lengths(embeddings, tokens);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        scores[tokens[i]] = cosine_distance(embeddings[tokens[i]], path[group]) + lengths[i];
      }
    }

    const int total = count_covering_groups(task);
    const std::vector<int> quotas =
        apportion(total, softmax(bends_along(path), kTemperature), grid.group_size());
    return {.kept = best_by_quota(scores, grid, quotas, total)};
  }
};

const Registration<VCast> registration("vcast");

}  // namespace
}  // namespace stillframe
