#include "platform/tensor.h"

#include <gmock/gmock.h>

#include <thread>

#include "platform/cpu/cpu_platform.h"

namespace stillframe {
namespace {

using testing::ElementsAre;

TEST(Tensor, JoinsTheRowsOfAViewFromWhereTheViewStarts) {
  const auto platform = make_cpu_platform({.threads = 1, .int8 = false});
  const Tensor x = platform->upload(std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7}, 2);
  const Tensor joined = x.slice_rows(1, 2).join_rows(2);
  EXPECT_EQ(std::pair(joined.rows(), joined.columns()), std::pair(1, 4));
  EXPECT_THAT(platform->download(joined), ElementsAre(2, 3, 4, 5));
}

TEST(Tensor, AKeptOneIsAContiguousCopyThatAnyThreadMayDrop) {
  const auto platform = make_cpu_platform({.threads = 1, .int8 = false});
  const Tensor x = platform->upload(std::vector<float>{0, 1, 2, 3, 4, 5}, 3);
  Tensor kept = platform->keep(x.slice(1, 2));
  platform->scatter(x, std::vector{0}, x.slice_rows(1, 1));
  EXPECT_THAT(platform->download(kept.join_rows(2)), ElementsAre(1, 2, 4, 5));
  const std::jthread other([kept = std::move(kept)]() mutable { kept = {}; });
  EXPECT_THAT(platform->download(platform->add(x, x)), ElementsAre(6, 8, 10, 6, 8, 10));
}

}  // namespace
}  // namespace stillframe
