#include <gmock/gmock.h>

#include "server/router.h"

namespace stillframe::server {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

TEST(Health, FailsWhileLoadingDrainingOrStalled) {
  EXPECT_EQ(ill_health(true, false, 59s, 60s), "");
  EXPECT_THAT(ill_health(false, false, 0s, 60s), HasSubstr("loading"));
  EXPECT_THAT(ill_health(true, true, 0s, 60s), HasSubstr("shutting down"));
  EXPECT_THAT(ill_health(true, false, 61s, 60s), HasSubstr("stalled for 61 s"));
}

}  // namespace
}  // namespace stillframe::server
