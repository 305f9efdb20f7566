// Keeps tokens by lot: the control that every other method must beat.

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
    // The standard fixes this generator's output, but not that of a distribution or of shuffle.
    std::mt19937_64 generator(task.seed);
    std::vector<double> lots(task.grid.size());
    for (double& lot : lots) lot = static_cast<double>(generator());
    return {.kept = best(lots, kept_count(task))};
  }
};

const Registration<Random> registration("random");

}  // namespace
}  // namespace stillframe
