// Keeps a random subset of the tokens. This is the baseline that other methods must beat.

#include <algorithm>
#include <random>

#include "prune/ranking.h"
#include "prune/registration.h"
#include "prune/shares.h"

namespace stillframe {
namespace {

int kept_count(const PruneTask& task) { return std::max(1, rounded_count(task)); }

class Random final : public Pruner {
 public:
  std::optional<int> count(const PruneTask& task) const override { return kept_count(task); }

  Selection select(const PruneTask& task, const Embeddings& /*embeddings*/) const override {
    // The C++ standard specifies this generator's output, but not that of distributions or
    // std::shuffle. Using it directly gives the same result with every standard library.
    std::mt19937_64 generator(task.seed);
    std::vector<double> scores(task.grid.size());
    for (double& score : scores) score = static_cast<double>(generator());
    return {.kept = top_k(scores, kept_count(task))};
  }
};

const Registration<Random> registration("random");

}  // namespace
}  // namespace stillframe
