// Max-min diversity, based on DivPrune. In each group, a greedy search (farthest point sampling)
// keeps tokens that are far from each other in cosine distance.

#include <algorithm>
#include <limits>

#include "base/numbers.h"
#include "prune/cells.h"
#include "prune/registration.h"
#include "prune/shares.h"
#include "prune/vectors.h"

namespace stillframe {
namespace {

/// Every pair of tokens is compared, so a larger group is split into regions of about this many.
constexpr int kRegionTokens = 256;

/// The cosine distance of each pair: [tokens, tokens]. The diagonal is infinite, so that no token
/// is its own nearest neighbour.
std::vector<std::vector<double>> pair_distances(const Embeddings& embeddings,
                                                std::span<const int> tokens) {
  std::vector distances(tokens.size(),
                        std::vector(tokens.size(), std::numeric_limits<double>::infinity()));
  std::vector<float> squared_norms(tokens.size());
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::span<const float> row = embeddings[tokens[i]];
    squared_norms[i] = dot<float>(row, row);
    for (std::size_t j = 0; j < i; ++j) {
      distances[i][j] = distances[j][i] = cosine_distance(dot<float>(row, embeddings[tokens[j]]),
                                                          squared_norms[i], squared_norms[j]);
    }
  }
  return distances;
}

/// Picks the token that is farthest from its nearest neighbour, and then repeatedly the token that
/// is farthest from all those already picked.
std::vector<int> farthest_points(const Embeddings& embeddings, std::span<const int> tokens,
                                 int count) {
  if (count == 0) return {};
  constexpr double kChosen = -1;  // Below any distance, so that a token is chosen only once.
  const std::vector<std::vector<double>> distances = pair_distances(embeddings, tokens);
  // Each token's distance to the nearest chosen token, or at first to the nearest other token.
  std::vector<double> gaps(tokens.size());
  std::ranges::transform(distances, gaps.begin(), std::ranges::min);

  std::vector<int> chosen;
  while (std::ssize(chosen) < count) {
    const std::ptrdiff_t farthest = std::ranges::max_element(gaps) - gaps.begin();
    for (std::size_t i = 0; i < gaps.size(); ++i) {
      const double distance = distances[farthest][i];
      gaps[i] = chosen.empty() ? distance : std::min(gaps[i], distance);
    }
    gaps[farthest] = kChosen;
    chosen.push_back(tokens[farthest]);
  }
  return chosen;
}

class Diversity final : public Pruner {
 public:
  std::optional<int> count(const PruneTask& task) const override {
    return count_covering_groups(task);
  }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    const TokenGrid& grid = task.grid;
    const int regions = ceil_div(grid.group_size(), kRegionTokens);
    std::vector<int> kept;
    for (int group = 0; group < grid.groups; ++group) {
      const int quota = even_share(count_covering_groups(task), grid.groups, group);
      // Regions share the quota by area. Rounding the running total keeps the sum exact.
      int area = 0;
      int taken = 0;
      for (const std::vector<int>& region : split_into_cells(grid, group, regions)) {
        area += static_cast<int>(region.size());
        const int due = even_boundary(quota, grid.group_size(), area);
        const std::vector<int> chosen = farthest_points(embeddings, region, due - taken);
        kept.insert(kept.end(), chosen.begin(), chosen.end());
        taken = due;
      }
    }
    std::ranges::sort(kept);
    return {.kept = std::move(kept)};
  }
};

const Registration<Diversity> registration("diversity");

}  // namespace
}  // namespace stillframe
