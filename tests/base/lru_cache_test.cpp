#include "base/lru_cache.h"

#include <gmock/gmock.h>

namespace stillframe {
namespace {

class TwoEntryCache : public testing::Test {
 protected:
  static constexpr int kEntryBytes = 10'000;

  TwoEntryCache() {
    cache.put(1, 'a', kEntryBytes);
    cache.put(2, 'b', kEntryBytes);
  }

  LruCache<int, char> cache{5 * kEntryBytes / 2};
};

TEST_F(TwoEntryCache, EvictsTheLeastRecentlyUsed) {
  EXPECT_EQ(cache.find(1), 'a');
  cache.put(3, 'c', kEntryBytes);
  EXPECT_EQ(cache.find(1), 'a');
  EXPECT_EQ(cache.find(2), std::nullopt);
  EXPECT_EQ(cache.find(3), 'c');
}

TEST_F(TwoEntryCache, ReusesTheRoomOfAReplacedValue) {
  cache.put(2, 'B', kEntryBytes);
  EXPECT_EQ(cache.find(1), 'a');
  EXPECT_EQ(cache.find(2), 'B');
}

TEST_F(TwoEntryCache, EvictsNothingForAValueThatCannotFit) {
  cache.put(3, 'c', 3 * kEntryBytes);
  EXPECT_EQ(cache.find(1), 'a');
  EXPECT_EQ(cache.find(2), 'b');
  EXPECT_EQ(cache.find(3), std::nullopt);
}

}  // namespace
}  // namespace stillframe
