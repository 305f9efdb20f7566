#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <list>
#include <set>

#include "on_card.h"
#include "pool.h"
#include "staging.h"
#include "support/generators.h"

namespace stillframe::cuda {
namespace {

using emulation::counts;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Memory : public OnCard {
 protected:
  Stream stream = make_stream();
  Pool pool{stream.get()};
};

TEST_F(Memory, BlocksAreAtMostAnEighthTooLarge) {
  EXPECT_TRUE(rc::check([] {
    const std::int64_t bytes = std::int64_t{between(1, 1 << 20)} << between(0, 16);
    const std::int64_t size = Pool::block_size(bytes);
    RC_ASSERT(size >= bytes && size - bytes < std::max<std::int64_t>(bytes / 8 + 1, 256));
  }));
}

TEST_F(Memory, ThePoolKeepsToItsLimitAndLendsNoBlockTwice) {
  EXPECT_TRUE(rc::check([this] {
    Pool own(stream.get());
    const Pool::Lease before = own.take(4096);
    const int limit = between(0, 60000);
    own.limit(limit);

    std::list<std::pair<Pool::Lease, std::int64_t>> leases;
    std::int64_t in_use = 0;
    std::set<void*> lent;
    for (int i = 0; i < 100; ++i) {
      if (leases.empty() || between(0, 1) == 0) {
        const int bytes = between(1, 16000);
        leases.emplace_back(own.take(bytes), Pool::block_size(bytes));
        in_use += leases.back().second;
        RC_ASSERT(lent.insert(leases.back().first.as<void>()).second);
      } else {
        const auto lease =
            std::next(leases.begin(), between(0, static_cast<int>(leases.size()) - 1));
        in_use -= lease->second;
        lent.erase(lease->first.as<void>());
        leases.erase(lease);
      }
      RC_ASSERT(counts.held_bytes - 4096 <= std::max<std::int64_t>(limit, in_use));
    }
  }));
}

TEST_F(Memory, AFullCardTakesBackTheIdleBlocksBeforeItFails) {
  emulation::machine.memory_bytes = 1 << 20;
  pool.take(768 << 10);
  const Pool::Lease lease = pool.take(512 << 10);
  EXPECT_THAT([&] { pool.take(768 << 10); },
              ThrowsMessage<std::runtime_error>(HasSubstr("no room for 786432 more bytes")));
  EXPECT_NE(pool.take(256 << 10).as<void>(), nullptr);
}

TEST_F(Memory, WhatIsStagedArrivesThoughTheRingGoesRound) {
  EXPECT_TRUE(rc::check([this] {
    Staging staging(stream.get(), 1024);
    const std::vector<float> values = draw(between(1, 3000));
    const Pool::Lease memory = pool.take(2 * std::ssize(values));
    for (int start = 0; start < std::ssize(values);) {
      const int left = static_cast<int>(values.size()) - start;
      const int count = between(1, std::min(left, *rc::gen::element(40, 700)));
      const std::vector<float> fleeting(values.begin() + start, values.begin() + start + count);
      staging.send(memory.as<Bf16>() + start, fleeting);
      start += count;
    }
    std::vector<float> back(values.size());
    staging.receive(memory.as<Bf16>(), back);
    RC_ASSERT(back == values);
  }));
}

TEST_F(Memory, StagingRoundsToNearestEvenAndKeepsNaN) {
  Staging staging(stream.get(), 1024);
  const std::vector<float> values{1 + 0x1p-8F,
                                  1 + 0x3p-8F,
                                  -1 - 0x1.01p-8F,
                                  FLT_MAX,
                                  std::bit_cast<float>(0x7f800001),
                                  std::bit_cast<float>(0xffffffff)};
  const Pool::Lease memory = pool.take(64);
  staging.send(memory.as<Bf16>(), values);
  std::vector<float> back(values.size());
  staging.receive(memory.as<Bf16>(), back);
  EXPECT_THAT(back, testing::ElementsAre(1, 1 + 0x1p-6F, -1 - 0x1p-7F, INFINITY, testing::IsNan(),
                                         testing::IsNan()));
}

}  // namespace
}  // namespace stillframe::cuda
