#include "engine/media/encoder_cache.h"

#include <future>

#include "base/cancellation.h"
#include "base/error.h"
#include "support/errors.h"

namespace stillframe {
namespace {

Digest key(std::uint8_t name) { return {{name}}; }

EncodedItem item(std::uint8_t name) { return {.key = key(name), .embedding_bytes = 4000}; }

EncoderCache::Item put(EncoderCache& cache, std::uint8_t name) {
  return cache.find_or_encode(key(name), 0, {}, [&] { return item(name); });
}

TEST(EncoderCache, EvictsTheLeastRecentlyUsed) {
  EncoderCache cache(2 * item(0).bytes());
  for (const std::uint8_t name : {1, 2, 1, 3}) put(cache, name);
  EXPECT_TRUE(cache.find(key(1)));
  EXPECT_FALSE(cache.find(key(2)));
  EXPECT_THAT(cache.stats(), testing::FieldsAre(2 * item(0).bytes(), 0));
}

TEST(EncoderCache, WhenFullOfItemsInUseItServesWithoutKeeping) {
  EncoderCache cache(item(0).bytes());
  const auto held = put(cache, 1);
  EXPECT_EQ(put(cache, 2)->key, key(2));
  EXPECT_FALSE(cache.find(key(2)));
  EXPECT_EQ(cache.find(key(1)), held);
  EXPECT_EQ(cache.stats().bytes_in_use, held->bytes());
}

TEST(EncoderCache, RoomIsSetAsideBeforeEncodingOrNothingIsEncoded) {
  const std::int64_t bytes = item(0).bytes();
  EncoderCache cache(bytes);
  put(cache, 1);
  const auto never = []() -> EncodedItem { fail("encoded without room"); };
  EXPECT_FALSE(cache.find_or_encode(key(2), bytes + 1, {}, never));
  EXPECT_TRUE(cache.find(key(1)));

  cache.find_or_encode(key(2), bytes, {}, [&] {
    EXPECT_FALSE(cache.find(key(1)));
    EXPECT_FALSE(cache.find_or_encode(key(3), 1, {}, never));
    return item(2);
  });
  EXPECT_TRUE(cache.find(key(2)));
  EXPECT_THAT(cache.stats(), testing::FieldsAre(bytes, 0));
}

TEST(EncoderCache, ASecondCallerWaitsAndTakesOverFromOneThatFails) {
  EncoderCache cache(1 << 20);
  std::stop_source impatient;
  impatient.request_stop();
  std::future<EncoderCache::Item> second;
  const auto first = [&]() -> EncodedItem {
    EXPECT_THROW(cache.find_or_encode(key(1), 0, impatient.get_token(), [] { return item(1); }),
                 Cancelled);
    second = std::async(std::launch::async, [&] { return put(cache, 1); });
    fail("its client left");
  };
  EXPECT_THAT([&] { cache.find_or_encode(key(1), 0, {}, first); }, fails_with("its client left"));
  const EncoderCache::Item encoded = second.get();
  EXPECT_EQ(encoded, cache.find(key(1)));
}

}  // namespace
}  // namespace stillframe
