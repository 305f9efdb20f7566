#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>

#include "prune/cells.h"
#include "prune/registry.h"
#include "prune/shares.h"

namespace stillframe {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;

std::shared_ptr<const Pruner> method(const std::string& name) {
  return find_pruner(name, MediaKind::kVideo);
}

/// Uniform at every size, where RapidCheck's own ranges start narrow.
int draw(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

PruneTask draw_task() {
  const int longest_side = *rc::gen::element(1, 3, 9, 24);
  PruneTask task{.grid = {draw(1, 5), draw(1, longest_side), draw(1, longest_side)},
                 .rate = *rc::gen::element(0.0, 1e-12, 1 - 1e-12, draw(1, 999) / 1000.0,
                                           draw(1, 9) / 10.0, draw(1, 7) / 8.0),
                 .seed = *rc::gen::arbitrary<std::uint64_t>()};
  std::mt19937_64 generator(task.seed);
  for (int token = 0; token < task.grid.size(); ++token) {
    task.changed.push_back(token < task.grid.group_size() || generator() % 2 == 0);
  }
  return task;
}

/// Values from a small palette, so that ties, zero vectors and overflow are common.
std::vector<float> draw_values(int count) {
  using Limits = std::numeric_limits<float>;
  const std::vector<std::vector<float>> palettes{{0},
                                                 {0, 1},
                                                 {-2.5F, -0.3F, 0.1F, 0.7F, 1.9F},
                                                 {Limits::lowest(), Limits::min(), Limits::max()},
                                                 {1, 2, Limits::infinity(), Limits::quiet_NaN()}};
  const std::vector<float> palette = *rc::gen::elementOf(palettes);
  std::mt19937 generator(draw(0, 1000));
  std::vector<float> values(count);
  for (float& value : values) value = palette[generator() % palette.size()];
  return values;
}

bool same_values(std::span<const float> a, std::span<const float> b) {
  return std::ranges::equal(as_bytes(a), as_bytes(b));
}

RC_GTEST_PROP(EveryMethod, KeepsTheContractWhateverTheEmbeddings, ()) {
  const PruneTask task = draw_task();
  const int width = draw(1, 40);
  const std::vector<float> values = draw_values(task.grid.size() * width);
  for (const std::string& name : pruner_names(MediaKind::kVideo)) {
    RC_LOG() << name << '\n';
    const auto [kept, merged] = method(name)->select(task, {values, width});
    RC_ASSERT(!kept.empty());
    RC_ASSERT(std::ranges::adjacent_find(kept, std::greater_equal{}) == kept.end());
    RC_ASSERT(kept.front() >= 0);
    RC_ASSERT(kept.back() < task.grid.size());
    RC_ASSERT(method(name)->count(task).value() == std::ssize(kept));
    RC_ASSERT(merged.empty() || merged.size() == kept.size() * width);

    const Selection again = method(name)->select(task, {values, width});
    RC_ASSERT(again.kept == kept);
    RC_ASSERT(same_values(again.merged, merged));
  }
}

RC_GTEST_PROP(EveryMethod, ThatNeedsARateReachesItOrItsFloor, ()) {
  const PruneTask task = draw_task();
  const double wanted = task.grid.size() * (1 - task.rate);
  for (const std::string& name : pruner_names(MediaKind::kVideo)) {
    if (!method(name)->traits().needs_rate) continue;
    RC_LOG() << name << '\n';
    const int count = method(name)->count(task).value();
    const int floor = method(name)->count({.grid = task.grid, .rate = 1 - 1e-12}).value();
    RC_ASSERT(floor <= std::max(task.grid.groups, task.grid.group_size()));
    RC_ASSERT(std::abs(count - std::max<double>(wanted, floor)) <= 1);
  }
}

RC_GTEST_PROP(Cells, CoverTheirGroupOnceInTheNumberAskedFor, ()) {
  const TokenGrid grid{2, draw(1, 40), draw(1, 40)};
  const int count = draw(1, grid.group_size());
  const std::vector<std::vector<int>> cells = split_into_cells(grid, 1, count);
  RC_ASSERT(std::ssize(cells) == count);
  std::vector<int> covered;
  for (const std::vector<int>& cell : cells) {
    RC_ASSERT(!cell.empty());
    RC_ASSERT(std::ssize(cell) * count <= 3 * grid.group_size());
    covered.insert(covered.end(), cell.begin(), cell.end());
  }
  std::ranges::sort(covered);
  RC_ASSERT(covered == group_tokens(grid, 1));
}

TEST(Apportion, GivesLeftoversToTheLargestFractionsAndThenTheLowerIndex) {
  EXPECT_THAT(apportion(7, std::vector{0.3, 0.45, 0.25}, 9), ElementsAre(2, 3, 2));
  EXPECT_THAT(apportion(8, std::vector{1.0, 1.0, 1.0}, 9), ElementsAre(3, 3, 2));
}

TEST(Apportion, PassesOnWhatAFullPartCannotTake) {
  EXPECT_THAT(apportion(13, std::vector{0.01, 0.95, 0.04}, 5), ElementsAre(4, 5, 4));
}

TEST(Changed, KeepsTheChangedTokensAndCountsThemOnceTheyAreKnown) {
  const auto changed = method("changed");
  EXPECT_TRUE(changed->traits().needs_changes);
  EXPECT_FALSE(changed->traits().needs_rate);
  PruneTask task{.grid = {3, 1, 2}};
  EXPECT_EQ(changed->count(task), std::nullopt);
  task.changed = {true, true, false, false, false, true};
  EXPECT_EQ(changed->count(task), 3);
  EXPECT_THAT(changed->select(task, {}).kept, ElementsAre(0, 1, 5));
}

TEST(None, KeepsEverythingAtAnyRate) {
  EXPECT_FALSE(method("none")->traits().needs_rate);
  EXPECT_THAT(method("none")->select({.grid = {2, 1, 2}, .rate = 0.9}, {}).kept,
              ElementsAre(0, 1, 2, 3));
}

TEST(Random, DrawsTheSameTokensOnEveryStandardLibrary) {
  // The standard's default seed, whose first outputs are 0.79, 0.25, 0.71, 0.95, 0.02 and 0.40
  // of the range.
  EXPECT_THAT(method("random")->select({.grid = {1, 2, 3}, .rate = 0.5, .seed = 5489}, {}).kept,
              ElementsAre(0, 2, 3));
}

TEST(Random, FavoursNoTokenOverManySeeds) {
  PruneTask task{.grid = {3, 2, 2}, .rate = 0.75};
  std::vector<double> times_kept(task.grid.size());
  for (task.seed = 0; task.seed < 4000; ++task.seed) {
    for (const int token : method("random")->select(task, {}).kept) ++times_kept[token];
  }
  EXPECT_THAT(times_kept, Each(DoubleNear(1000, 110)));  // Four standard deviations.
}

}  // namespace
}  // namespace stillframe
