// Average pooling over rectangles of neighbouring tokens in a group. Each mean takes the position
// of its rectangle's first token.

#include "prune/cells.h"
#include "prune/registration.h"
#include "prune/shares.h"
#include "prune/vectors.h"

namespace stillframe {
namespace {

class Pooling final : public Pruner {
 public:
  std::optional<int> count(const PruneTask& task) const override {
    return count_covering_groups(task);
  }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    const int total = count_covering_groups(task);
    Selection selection;
    selection.merged.reserve(static_cast<std::size_t>(total) * embeddings.width);
    for (int group = 0; group < task.grid.groups; ++group) {
      const int quota = even_share(total, task.grid.groups, group);
      for (const std::vector<int>& cell : split_into_cells(task.grid, group, quota)) {
        const std::vector<float> mean = mean_of(embeddings, cell);
        selection.kept.push_back(cell.front());
        selection.merged.insert(selection.merged.end(), mean.begin(), mean.end());
      }
    }
    return selection;
  }
};

const Registration<Pooling> registration("pooling");

}  // namespace
}  // namespace stillframe
