// Keeps the tokens whose pixels changed (see prune/changes.h). It takes no pruning rate: how many
// tokens are kept depends on the video.

#include "prune/methods/changed.h"

#include <algorithm>

#include "base/error.h"
#include "prune/registration.h"

namespace stillframe {
namespace {

class Changed final : public Pruner {
 public:
  PrunerTraits traits() const override {
    return {.images = false, .needs_rate = false, .needs_changes = true};
  }

  std::optional<int> count(const PruneTask& task) const override {
    if (task.changed.empty()) return std::nullopt;
    return static_cast<int>(std::ranges::count(task.changed, true));
  }

  Selection select(const PruneTask& task, const Embeddings& /*embeddings*/) const override {
    expect(std::ssize(task.changed) == task.grid.size(), "to know whether each token changed");
    Selection selection;
    for (int token = 0; token < task.grid.size(); ++token) {
      if (task.changed[token]) selection.kept.push_back(token);
    }
    return selection;
  }
};

const Registration<Changed> registration("changed");

}  // namespace

bool is_changed_pruner(const Pruner& pruner) {
  return dynamic_cast<const Changed*>(&pruner) != nullptr;
}

}  // namespace stillframe
