// Keeps everything, whatever the rate.

#include "prune/cells.h"
#include "prune/registration.h"

namespace stillframe {
namespace {

class None final : public Pruner {
 public:
  PrunerTraits traits() const override { return {.needs_rate = false}; }

  std::optional<int> count(const PruneTask& task) const override { return task.grid.size(); }

  Selection select(const PruneTask& task, const Embeddings& /*embeddings*/) const override {
    return {.kept = all_tokens(task.grid)};
  }
};

const Registration<None> registration("none");

}  // namespace
}  // namespace stillframe
