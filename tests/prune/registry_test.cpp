#include "prune/registry.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <thread>

#include "support/errors.h"

namespace stillframe {
namespace {

using testing::Contains;
using testing::IsSupersetOf;
using testing::Not;

// The registry outlives each test and the properties cover all of it, so the names added here
// stand for built-in methods.
std::shared_ptr<const Pruner> built_in(const std::string& name) {
  return find_pruner(name, MediaKind::kVideo);
}

TEST(Registry, ListsTheBuiltInMethodsInOrder) {
  const std::vector<std::string> for_video = pruner_names(MediaKind::kVideo);
  EXPECT_THAT(for_video, IsSupersetOf({"changed", "diversity", "evs", "none", "pooling", "random",
                                       "vcast", "vidcom2"}));
  EXPECT_TRUE(std::ranges::is_sorted(for_video));
  EXPECT_THAT(pruner_names(MediaKind::kImage),
              IsSupersetOf({"diversity", "none", "pooling", "random"}));
}

TEST(Registry, HidesVideoMethodsFromImages) {
  for (const char* name : {"changed", "evs", "vcast", "vidcom2"}) {
    EXPECT_EQ(find_pruner(name, MediaKind::kImage), nullptr) << name;
    EXPECT_THAT(pruner_names(MediaKind::kImage), Not(Contains(name)));
  }
}

TEST(Registry, FindsNothingUnderAnUnknownName) {
  EXPECT_EQ(find_pruner("unknown", MediaKind::kVideo), nullptr);
}

TEST(Registry, ReplacesAMethodAndItsTraits) {
  register_pruner("replaced", built_in("pooling"));
  EXPECT_EQ(find_pruner("replaced", MediaKind::kImage), built_in("pooling"));
  register_pruner("replaced", built_in("evs"));
  EXPECT_EQ(find_pruner("replaced", MediaKind::kVideo), built_in("evs"));
  EXPECT_EQ(find_pruner("replaced", MediaKind::kImage), nullptr);
}

TEST(Registry, RefusesAnEmptyNameOrANullPruner) {
  EXPECT_THAT([] { register_pruner("", built_in("none")); }, fails_with("name is empty"));
  EXPECT_THAT([] { register_pruner("evs", nullptr); }, fails_with("'evs'", "null"));
  EXPECT_NE(built_in("evs"), nullptr);
}

TEST(Registry, ServesSeveralThreadsAtOnce) {
  std::vector<std::jthread> threads;
  for (const char* name : {"first", "second", "third", "fourth"}) {
    threads.emplace_back([name] {
      for (int round = 0; round < 200; ++round) {
        register_pruner(name, built_in("none"));
        EXPECT_THAT(pruner_names(MediaKind::kImage), Contains(name));
      }
    });
  }
}

}  // namespace
}  // namespace stillframe
