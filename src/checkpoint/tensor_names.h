#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe {

/// A tensor's name without the parts that have changed between versions of transformers.
/// "model.language_model.layers.0.x" and "language_model.model.layers.0.x" are both "layers.0.x".
std::string short_name(std::string_view name);

/// "a.b.weight" without its last part: "a.b.".
std::string module_of(std::string_view name);

/// "<prefix><index>.<projection>.weight", where the prefix ends in "experts.".
struct ExpertName {
  std::string prefix;
  int index;
  std::string projection;
};

std::optional<ExpertName> parse_expert(std::string_view name);

}  // namespace stillframe
