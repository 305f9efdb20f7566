#include "engine/prompt/pruning.h"

#include <cmath>

#include "prune/registry.h"
#include "support/errors.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

class FixedPruner final : public Pruner {
 public:
  FixedPruner(Selection selection, std::optional<int> count)
      : selection_(std::move(selection)), count_(count) {}

  std::optional<int> count(const PruneTask&) const override { return count_; }
  Selection select(const PruneTask&, const Embeddings&) const override { return selection_; }

 private:
  Selection selection_;
  std::optional<int> count_;
};

/// Prunes four tokens of width 2. The pruner is taken out of use again by registering a sound one.
KeptTokens apply(const Selection& selection, std::optional<int> count = {}) {
  const auto sound = find_pruner("none", MediaKind::kImage);
  register_pruner("fixed", std::make_shared<FixedPruner>(selection, count));
  ItemPruning pruning({.image_pruning = {0.5, "fixed"}}, MediaKind::kImage);
  register_pruner("fixed", sound);
  pruning.set_layout({.slice = {{2, 2}, 1, 1}, .slices = 1});
  return pruning.apply({0, 1, 10, 11, 20, 21, 30, 31}, 2);
}

TEST(ItemPruning, KeepsTheChosenRowsOrTheirMergedValues) {
  EXPECT_THAT(apply({{1, 3}}).embeddings, ElementsAre(10, 11, 30, 31));
  EXPECT_THAT(apply({{2}, {7, 8}}).embeddings, ElementsAre(7, 8));
  EXPECT_THAT(apply({}).embeddings, ElementsAre());
}

TEST(ItemPruning, RefusesAPrunerThatBreaksItsPromises) {
  for (const std::vector<int>& kept : {std::vector{2, 1}, {1, 1}, {-1}, {4}}) {
    EXPECT_THAT([&] { apply({kept}); }, fails_with("'fixed'", "ascending indices below 4"));
  }
  EXPECT_THAT([] { apply({{0, 1}}, 3); }, fails_with("kept 2", "counted 3"));
  EXPECT_THAT([] { apply({{0, 1}, {5}}); }, fails_with("merged 1 values"));
}

TEST(ItemPruning, RefusesABadRateOrMethodWithTheChoices) {
  const auto choose = [](const PruningOptions& options) {
    return [options] { return ItemPruning({.image_pruning = options}, MediaKind::kImage); };
  };
  for (const double rate : {-0.1, 1.0, std::nan("")}) {
    EXPECT_THAT(choose({rate}), fails_with("[0, 1)"));
  }
  EXPECT_THAT(choose({0.5, "evs"}),
              fails_with("image_pruning_method 'evs' is not known", "diversity"));
}

}  // namespace
}  // namespace stillframe
