#include "plugin/caution.h"

namespace stillframe::plugin {

std::vector<ConformanceResult> check_caution(const Device& device) {
  constexpr int kUnknown = 1000;
  constexpr int kWidth = 64;
  const auto memory = device.make("allocate", &StillframePlatform::allocate,
                                  &StillframePlatform::release, std::int64_t{kWidth});
  const StillframeTensor row{memory.get(), 0, kWidth, 1, kWidth};
  const StillframePack pack{sizeof pack, kWidth, kWidth, kUnknown, nullptr, nullptr, 0, nullptr};
  const StillframeLinear linear{sizeof linear, row, row, nullptr, kUnknown, {}, {}, {}};
  const StillframeNormalize norm{sizeof norm, row, row, kUnknown, 1, row, {}};
  const StillframeAdd add{sizeof add, row, row, row};

  const auto refuses = [&](const std::string& what, int operation, const auto& arguments) {
    return ConformanceResult{
        .name = "refuses an unknown " + what,
        .obstacle = device.supports(operation, arguments) ? "`supports` must answer 0" : ""};
  };
  return {refuses("operation", kUnknown, add), refuses("precision", STILLFRAME_PACK, pack),
          refuses("activation", STILLFRAME_LINEAR, linear),
          refuses("norm", STILLFRAME_NORMALIZE, norm)};
}

}  // namespace stillframe::plugin
