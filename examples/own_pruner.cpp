// A pruner of your own, on any model: own_pruner FILE QUESTION [MODEL]

#include <stillframe/engine.h>
#include <stillframe/pruner.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>

namespace {

/// Keeps the tokens nearest to the middle of each picture.
class CentrePruner final : public stillframe::Pruner {
 public:
  std::optional<int> count(const stillframe::PruneTask& task) const override {
    return static_cast<int>(std::ceil(task.grid.size() * (1 - task.rate)));
  }

  stillframe::Selection select(const stillframe::PruneTask& task,
                               const stillframe::Embeddings& /*embeddings*/) const override {
    const stillframe::TokenGrid grid = task.grid;
    const auto off_centre = [&](int token) {
      const int row = token / grid.columns % grid.rows;
      const int column = token % grid.columns;
      return std::pair(std::hypot(2 * row + 1 - grid.rows, 2 * column + 1 - grid.columns), token);
    };
    std::vector<int> tokens(grid.size());
    std::iota(tokens.begin(), tokens.end(), 0);
    std::ranges::sort(tokens, {}, off_centre);
    tokens.resize(*count(task));
    std::ranges::sort(tokens);
    return {.kept = tokens};
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw stillframe::Error("usage: own_pruner FILE QUESTION [MODEL]");
  stillframe::register_pruner("centre", std::make_shared<CentrePruner>());
  const stillframe::PruningOptions pruning{.rate = 0.5, .method = "centre"};

  stillframe::ModelOptions model;
  if (argc > 3) model.model = argv[3];
  const stillframe::Processor processor(model);
  const stillframe::Prompt prompt =
      processor.prepare({{.content = {stillframe::MediaFile{argv[1]}, argv[2]}}},
                        {.video_pruning = pruning, .image_pruning = pruning});
  const auto completion = stillframe::Engine(processor).generate(prompt, {.max_tokens = 64});

  const stillframe::MediaReport& media = completion.media.front();
  std::cout << completion.text << "\nKept " << media.tokens_kept << " of " << media.tokens << "\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
