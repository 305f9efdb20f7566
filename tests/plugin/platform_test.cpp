#include "plugin/platform.h"

#include <gmock/gmock.h>

#include <string>
#include <thread>
#include <vector>

#include "platform/host_platform.h"

namespace stillframe::plugin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<Platform> open_example(void (*alter)(StillframePlatform&) = [](auto&) {}) {
  Plugin plugin = load(EXAMPLE_PLUGIN);
  alter(plugin.platform.value());
  return make_platform(
      std::make_shared<Device>(plugin, StillframeOpenOptions{sizeof(StillframeOpenOptions), 1, 0}));
}

/// The calls that an altered table has noted.
std::vector<std::string> calls;

StillframeError note(const char* call) {
  calls.emplace_back(call);
  return nullptr;
}

TEST(PluginPlatform, TellsThePluginOfStepsButNotInADryRun) {
  const auto platform = open_example([](StillframePlatform& table) {
    table.begin_step = [](auto*) { return note("begin"); };
    table.end_step = [](auto*) { return note("end"); };
    table.synchronize = [](auto*) { return note("wait"); };
  });
  const auto dry_run = platform->for_dry_run();
  calls.clear();
  for (Platform* each : {platform.get(), dry_run.get()}) {
    each->begin_step();
    each->end_step();
    each->synchronize();
  }
  EXPECT_THAT(calls, ElementsAre("begin", "end", "wait"));
}

TEST(PluginPlatform, WaitsByADownloadIfThePluginCannotSynchronize) {
  const auto platform = open_example(
      [](StillframePlatform& table) { table.download = [](auto...) { return note("download"); }; });
  calls.clear();
  platform->synchronize();
  EXPECT_THAT(calls, ElementsAre("download"));
}

TEST(PluginPlatform, ReleasesAKeptTensorOnlyOnItsOwnThread) {
  auto platform = open_example([](StillframePlatform& table) {
    static const auto release = table.release;
    table.release = [](StillframeDevice* device, StillframeMemory* memory) {
      note("release");
      release(device, memory);
    };
  });
  Tensor first = platform->keep(platform->upload(std::vector{1.0F, 2.0F}, 1));
  Tensor second = platform->keep(first).slice_rows(1, 1);
  calls.clear();
  std::jthread([&] { first = {}; }).join();
  EXPECT_EQ(calls.size(), 0);
  platform->begin_step();
  EXPECT_EQ(calls.size(), 1);
  EXPECT_THAT(platform->download(second), ElementsAre(2));
  std::jthread([&] { second = {}; }).join();
  platform.reset();
  EXPECT_EQ(calls.size(), 2);
}

TEST(PluginPlatform, SaysWhereTheTokenEmbeddingsAre) {
  using testing::FieldsAre;
  EXPECT_THAT(open_example()->embedding_footprint(10, 3), FieldsAre(120, false));
  const auto older = open_example([](StillframePlatform& table) { table.embed = nullptr; });
  EXPECT_THAT(older->embedding_footprint(10, 3), FieldsAre(120, true));
}

TEST(ExamplePlugin, KeepsItsMemoryFromTheEngine) {
  const auto platform = open_example();
  const Tensor x = platform->upload(std::vector{1.0F, 2.0F}, 2);
  EXPECT_THAT(platform->download(x), ElementsAre(1, 2));
  EXPECT_DEATH(std::ignore = std::to_string(*static_cast<volatile float*>(host_row(x, 0))), "");
}

TEST(PluginPlatform, PassesOnWhyWeightsCouldNotBeRead) {
  const MatrixSource damaged{2, 2, [](int, std::span<float>) { fail("the file is cut off"); }};
  EXPECT_THAT([&] { open_example()->pack(damaged, Precision::kFine); },
              testing::ThrowsMessage<Error>(HasSubstr("the file is cut off")));
}

TEST(PluginPlatform, DryRunsWithoutReadingWeights) {
  const auto stand_in = open_example()->for_dry_run();
  const auto weights = stand_in->pack({3, 2, [](auto...) { ADD_FAILURE(); }}, Precision::kFine);
  const Tensor y = stand_in->linear(stand_in->upload(std::vector<float>(8), 2), *weights, {});
  EXPECT_EQ(std::pair(y.rows(), y.columns()), std::pair(4, 3));
}

}  // namespace
}  // namespace stillframe::plugin
