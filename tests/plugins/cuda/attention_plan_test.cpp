#include "attention_plan.h"
#include "support/generators.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <deque>
#include <numeric>

namespace stillframe::cuda {
namespace {

constexpr int kPageSize = 16;
constexpr int kH100Multiprocessors = 132;
constexpr AttentionShape kDecoder{4, 7, 128, kPageSize};  // Of Qwen2.5-VL-7B.
constexpr AttentionShape kEncoder{16, 1, 80, kPageSize};

class Batch {
 public:
  Batch& add(int keys, int queries, auto range_of) {
    std::vector<int>& pages = pages_.emplace_back((keys + kPageSize - 1) / kPageSize);
    std::iota(pages.begin(), pages.end(), 0);
    std::vector<StillframeKeyRange>& visible = visible_.emplace_back();
    for (int key = keys - queries; key < keys; ++key) visible.push_back(range_of(key));
    sequences_.push_back({pages.data(), visible.data(), static_cast<int>(pages.size()), queries});
    return *this;
  }

  Batch& add_causal(int keys, int queries) {
    return add(keys, queries, [](int key) { return StillframeKeyRange{0, key}; });
  }

  AttentionPlan plan(AttentionShape shape, int multiprocessors = kH100Multiprocessors,
                     int shared_bytes = 228 << 10) const {
    return plan_attention(sequences_, shape, {"", 9, multiprocessors, shared_bytes});
  }

 private:
  std::deque<std::vector<int>> pages_;
  std::deque<std::vector<StillframeKeyRange>> visible_;
  std::vector<StillframeSequence> sequences_;
};

int keys_of(const AttentionTile& tile) { return tile.last_key - tile.first_key + 1; }

AttentionPlan any_plan(int group) {
  Batch batch;
  for (int count = between(1, 4); count > 0; --count) {
    const int keys = between(1, *rc::gen::element(100, 30000));
    const int window = between(0, keys);
    batch.add(keys, between(1, std::min(keys, *rc::gen::element(1, 300))),
              [&](int key) { return StillframeKeyRange{std::max(key - window, 0), key}; });
  }
  return batch.plan({between(1, 8), group, *rc::gen::element(128, 256), kPageSize},
                    between(1, 150));
}

TEST(AttentionPlan, GivesEachRowItsKeysOnce) {
  EXPECT_TRUE(rc::check([] {
    const int group = between(1, 8);
    AttentionPlan plan = any_plan(group);
    std::vector<int> next_key(plan.visible.size() * group);
    for (int row = 0; row < std::ssize(next_key); ++row)
      next_key[row] = plan.visible[row / group].first;

    std::ranges::sort(plan.tiles, {}, &AttentionTile::first_key);
    for (const AttentionTile& tile : plan.tiles) {
      RC_ASSERT(tile.rows >= 1 && tile.rows <= plan.tile_rows && keys_of(tile) >= 1);
      for (int row = tile.first_row; row < tile.first_row + tile.rows; ++row) {
        const int first = std::max(plan.visible.at(row / group).first, tile.first_key);
        const int last = std::min(plan.visible.at(row / group).last, tile.last_key);
        if (first > last) continue;
        RC_ASSERT(next_key[row] == first);
        next_key[row] = last + 1;
      }
    }
    for (int row = 0; row < std::ssize(next_key); ++row) {
      RC_ASSERT(next_key[row] == plan.visible[row / group].last + 1);
    }
  }));
}

TEST(AttentionPlan, SplitsKeysForTheBlocksThatSharedMemoryHolds) {
  const int pages[4096] = {};
  const StillframeKeyRange visible{0, 16 * 4096 - 1};
  const StillframeSequence sequence{pages, &visible, 4096, 1};
  const auto blocks_with = [&](int shared_kibibytes) {
    return plan_attention({&sequence, 1}, {1, 4, 128, 16}, {"", 8, 64, shared_kibibytes << 10})
        .tiles.size();
  };
  EXPECT_EQ(blocks_with(228), 128);  // An H100's.
  EXPECT_EQ(blocks_with(164), 64);   // An A100's.
}

TEST(AttentionPlan, MergesEachPartialIntoTheRowThatLeftIt) {
  EXPECT_TRUE(rc::check([] {
    const AttentionPlan plan = any_plan(between(1, 8));
    std::vector<int> writers(plan.partials, -1);
    for (const AttentionTile& tile : plan.tiles) {
      for (int i = 0; tile.parts > 1 && i < tile.rows; ++i) {
        RC_ASSERT(std::exchange(writers.at(tile.first_partial + i * tile.parts),
                                tile.first_row + i) == -1);
      }
    }
    std::vector<int> readers;
    for (const SplitRow& split : plan.split_rows) {
      RC_ASSERT(split.first_partial == std::ssize(readers));
      readers.insert(readers.end(), split.parts, split.row);
    }
    RC_ASSERT(readers == writers);
  }));
}

TEST(AttentionPlan, OneStreamFillsTheCardInOneWave) {
  for (const int keys : {2200, 5000, 128000}) {
    const auto blocks = Batch().add_causal(keys, 1).plan(kDecoder).tiles.size() * kDecoder.heads;
    EXPECT_GE(blocks, kH100Multiprocessors) << keys;
    EXPECT_LE(blocks, 2 * kH100Multiprocessors) << keys;
  }
}

TEST(AttentionPlan, LongPromptsTakeTallTilesWholeAndTheLongestFirst) {
  const AttentionPlan plan = Batch().add_causal(4096, 4096).plan(kDecoder);
  EXPECT_EQ(plan.tile_rows, kTallTile);
  EXPECT_EQ(plan.partials, 0);
  EXPECT_GT(keys_of(plan.tiles.front()), 4000);
  EXPECT_LE(keys_of(plan.tiles.back()), 64);
}

TEST(AttentionPlan, ALongStreamDoesNotHoldUpAPrompt) {
  const AttentionPlan plan = Batch().add_causal(100000, 1).add_causal(1024, 1024).plan(kDecoder);
  EXPECT_LT(keys_of(plan.tiles.front()), 2500);
}

TEST(AttentionPlan, WindowsReadOnlyTheirOwnKeys) {
  const auto window = [](int key) { return StillframeKeyRange{key / 64 * 64, key / 64 * 64 + 63}; };
  const AttentionPlan plan = Batch().add(4096, 4096, window).plan(kEncoder);
  EXPECT_EQ(plan.tile_rows, kShortTile);
  EXPECT_EQ(keys_of(plan.tiles.front()), 64);
}

TEST(AttentionPlan, CutsLargerPagesIntoStretches) {
  const int pages[] = {5, 2};
  const StillframeKeyRange visible{0, 63};
  const StillframeSequence sequences[] = {{pages, &visible, 2, 1}, {pages, &visible, 2, 1}};
  const AttentionPlan plan = plan_attention(sequences, {1, 1, 64, 32}, {"", 9, 1, 228 << 10});
  EXPECT_EQ(plan.stretches, (std::vector{160, 176, 64, 80, 160, 176, 64, 80}));
  EXPECT_EQ(plan.tiles.at(1).first_stretch, 4);
}

}  // namespace
}  // namespace stillframe::cuda
