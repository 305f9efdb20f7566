#include "plugin/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <vector>

namespace stillframe::plugin {

std::string describe(const StillframePack& arguments) {
  return fmt::format("of {} inputs and {} outputs", arguments.inputs, arguments.outputs);
}

std::string describe(const StillframeLinear& arguments) {
  constexpr std::array kActivations{"",     "gelu",  "gelu_tanh", "quick_gelu",
                                    "silu", "relu2", "sigmoid",   "tanh"};
  std::vector<const char*> extras;
  if (arguments.bias.memory) extras.push_back("a bias");
  if (arguments.activation) extras.push_back(kActivations.at(arguments.activation));
  if (arguments.gate.memory) extras.push_back("a gate");
  if (arguments.residual.memory) extras.push_back("a residual");
  return fmt::format("of {} inputs and {} outputs{}{}", arguments.x.columns, arguments.out.columns,
                     extras.empty() ? "" : " with ", fmt::join(extras, " and "));
}

std::string describe(const StillframeKvShape& arguments) {
  return fmt::format("for {} heads of {} in pages of {}", arguments.heads, arguments.head_size,
                     arguments.page_size);
}

std::string describe(const StillframeWriteKv& arguments) {
  return fmt::format("for keys of {}", arguments.keys.columns);
}

std::string describe(const StillframeAttend& arguments) {
  return fmt::format("for {} query heads and {} key heads of {}",
                     arguments.queries.columns / arguments.head_size, arguments.heads,
                     arguments.head_size);
}

std::string describe(const StillframeNormalize& arguments) {
  return fmt::format("for {} of {}",
                     arguments.kind == STILLFRAME_LAYER_NORM ? "LayerNorm" : "RMSNorm",
                     arguments.weight.columns);
}

std::string describe(const StillframeRotate& arguments) {
  return fmt::format("for heads of {}", arguments.rotations.columns);
}

std::string describe(const StillframeCopyRows& arguments) {
  return fmt::format("for rows of {}", arguments.from.columns);
}

std::string describe(const StillframeAdd& arguments) {
  return fmt::format("for rows of {}", arguments.x.columns);
}

std::string describe(const StillframeStateShape& arguments) {
  return fmt::format("for {} heads of {} with a state of {}", arguments.heads, arguments.head_size,
                     arguments.state_size);
}

std::string describe(const StillframeScan& arguments) {
  return fmt::format("for {} channels", arguments.taps.columns);
}

std::string describe(const StillframeElementwise& arguments) {
  return fmt::format("for rows of {}", arguments.x.columns);
}

std::string describe(const StillframeRoutedExperts& arguments) {
  return fmt::format("for {} of {} experts of {} by {}", arguments.top_k, arguments.logits.columns,
                     arguments.x.columns, arguments.hidden);
}

std::string describe(const StillframeDeltaRule& arguments) {
  return fmt::format("for keys of {} and values of {}", arguments.state_size,
                     arguments.out.columns / arguments.step_bias.columns);
}

}  // namespace stillframe::plugin
