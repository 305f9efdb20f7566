#include "plugin/platform.h"

#include <gmock/gmock.h>

#include "platform/host_platform.h"

namespace stillframe::plugin {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<Platform> open_example() {
  return make_platform(std::make_shared<Device>(
      load(EXAMPLE_PLUGIN), StillframeOpenOptions{sizeof(StillframeOpenOptions), 1, 0}));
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

TEST(PluginPlatform, LetsAnInterludeAbandonAnOperation) {
  const auto platform = open_example();
  const auto weights = platform->pack(matrix_of({3}, 1), Precision::kExact);
  const Tensor x = platform->upload(std::vector{2.0F}, 1);
  platform->set_interlude([] { fail("cancelled"); });
  EXPECT_THROW(platform->linear(x, *weights, {}), Error);
  platform->set_interlude({});
  EXPECT_THAT(platform->download(platform->linear(x, *weights, {})), ElementsAre(6));
}

}  // namespace
}  // namespace stillframe::plugin
