// EVS, Efficient Video Sampling (arXiv 2510.14624). Keeps all of the first group (a frame, or a
// pair of frames), and then the tokens with the largest cosine distance from the token at the same
// position in the previous group.

#include <algorithm>

#include "prune/ranking.h"
#include "prune/registration.h"
#include "prune/shares.h"
#include "prune/vectors.h"

namespace stillframe {
namespace {

/// Above any cosine distance, so that the first group is always kept.
constexpr double kFirstGroupScore = 255;

int kept_count(const PruneTask& task) {
  return std::max(task.grid.group_size(), truncated_count(task));
}

class Evs final : public Pruner {
 public:
  PrunerTraits traits() const override { return {.images = false}; }

  std::optional<int> count(const PruneTask& task) const override { return kept_count(task); }

  Selection select(const PruneTask& task, const Embeddings& embeddings) const override {
    std::vector<double> scores(task.grid.size(), kFirstGroupScore);
    std::vector<double> squared_norms(task.grid.size());
    for (int token = 0; token < task.grid.size(); ++token) {
      squared_norms[token] = dot(embeddings[token], embeddings[token]);
      const int earlier = token - task.grid.group_size();
      if (earlier < 0) continue;
      scores[token] = cosine_distance(dot(embeddings[token], embeddings[earlier]),
                                      squared_norms[token], squared_norms[earlier]);
    }
    return {.kept = top_k(scores, kept_count(task))};
  }
};

const Registration<Evs> registration("evs");

}  // namespace
}  // namespace stillframe
