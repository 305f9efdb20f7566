// V-CAST (arXiv 2603.27650). The mean embeddings of the groups trace a path through time, and a
// group keeps more tokens where that path has high curvature. Within a group, it keeps the tokens
// that have a large norm and point away from the group's mean.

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
constexpr double kCurvatureAtEnds = 1;

std::vector<float> step_between(std::span<const float> from, std::span<const float> to) {
  std::vector<float> step(from.size());
  std::ranges::transform(to, from, step.begin(), std::minus{});
  return step;
}

/// path: [groups, width]
std::vector<double> curvatures_along(const std::vector<std::vector<float>>& path) {
  std::vector<double> curvatures(path.size(), kCurvatureAtEnds);
  for (std::size_t group = 1; group + 1 < path.size(); ++group) {
    curvatures[group] = cosine_distance(step_between(path[group - 1], path[group]),
                                        step_between(path[group], path[group + 1]));
  }
  return curvatures;
}

/// The L2 norms of `tokens`, min-max scaled to [0, 1]. If they are equal, they all become 0.
std::vector<double> scaled_norms(const Embeddings& embeddings, std::span<const int> tokens) {
  std::vector<double> norms;
  for (const int token : tokens) norms.push_back(l2_norm(embeddings[token]));
  const auto [smallest, largest] = std::ranges::minmax(norms);
  for (double& value : norms) {
    value = largest > smallest ? (value - smallest) / (largest - smallest) : 0;
  }
  return norms;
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
      const std::vector<double> norms = scaled_norms(embeddings, tokens);
      for (std::size_t i = 0; i < tokens.size(); ++i) {
        scores[tokens[i]] = cosine_distance(embeddings[tokens[i]], path[group]) + norms[i];
      }
    }

    const int total = count_covering_groups(task);
    const std::vector<int> quotas =
        apportion(total, softmax(curvatures_along(path), kTemperature), grid.group_size());
    return {.kept = top_k_by_quota(scores, grid, quotas, total)};
  }
};

const Registration<VCast> registration("vcast");

}  // namespace
}  // namespace stillframe
