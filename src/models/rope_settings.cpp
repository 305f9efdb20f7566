#include "models/rope_settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "models/settings.h"

namespace stillframe {
namespace {

/// The same limit as `Config::count` has.
constexpr double kLongestContext = 1 << 24;

/// "type" is the older name of "rope_type", and a file may have both.
std::string read_rope_type(const Config& rope) {
  const auto read = [&](const char* key, const std::string& fallback) -> std::string {
    std::string type = rope.get(key, fallback);
    if (type == "mrope") return "default";  // M-RoPE is unscaled, and set by mrope_section.
    if (type == "default" || type == "linear" || type == "yarn") return type;
    rope.reject(key, fmt::format("is '{}', which is not supported", type));
  };
  const std::string older = read("type", "default");
  std::string type = read("rope_type", older);
  if (older != "default" && older != type) {
    rope.reject("type", fmt::format("is '{}', but rope_type is '{}'", older, type));
  }
  return type;
}

/// YaRN's attention scaling, with the defaults of `_compute_yarn_parameters` in transformers.
double read_attention_factor(const Config& rope, double factor) {
  const auto get_mscale = [&](double mscale) {
    return factor <= 1 ? 1 : 1 + 0.1 * mscale * std::log(factor);
  };
  const bool has_mscales = rope.get("mscale", 0.0) != 0 && rope.get("mscale_all_dim", 0.0) != 0;
  return read_positive(rope, "attention_factor",
                       has_mscales ? get_mscale(read_positive(rope, "mscale", 1)) /
                                         get_mscale(read_positive(rope, "mscale_all_dim", 1))
                                   : get_mscale(1));
}

nn::RopeScaling read_yarn(const Config& text, const Config& rope, int context_length) {
  constexpr std::string_view kOriginal = "original_max_position_embeddings";
  const int original = text.count(kOriginal, rope.count(kOriginal, context_length));
  const double factor =
      read_positive(rope, "factor", static_cast<double>(context_length) / original);
  return {.factor = static_cast<float>(factor),
          .yarn = nn::RopeScaling::Yarn{.original_context = original,
                                        .beta_fast = read_positive(rope, "beta_fast", 32),
                                        .beta_slow = read_positive(rope, "beta_slow", 1),
                                        .truncate = rope.get("truncate", true)},
          .attention_factor = static_cast<float>(read_attention_factor(rope, factor))};
}

}  // namespace

Config rope_settings(const Config& text) {
  Config older = text.section("rope_scaling");
  Config newer = text.section("rope_parameters");
  if (older.keys().empty()) return newer;
  // Here transformers would silently use its default rope_theta, not the one the model was trained
  // with.
  if (newer.contains("rope_theta") && !older.contains("rope_theta") &&
      !text.contains("rope_theta")) {
    text.reject("rope_scaling", "hides the rope_theta in rope_parameters; move its keys there");
  }
  return older;
}

void refuse_partial_rope(const Config& text, const Config& rope) {
  for (const Config& section : {text, rope}) {
    if (section.get("partial_rotary_factor", 1.0) != 1) {
      section.reject("partial_rotary_factor", "must be 1");
    }
  }
}

int count_turning_pairs(const Config& text, const Config& rope, int head_size, double usual_share) {
  constexpr std::string_view kKey = "partial_rotary_factor";
  const Config& owner = rope.contains(kKey) ? rope : text;
  const double share = read_positive(owner, kKey, usual_share);
  if (share > 1 || share * head_size < 2)
    owner.reject(kKey, "must leave from one pair of a head to all");
  return static_cast<int>(share * head_size) / 2;
}

nn::RopeScaling read_rope_scaling(const Config& text, const Config& rope, int context_length) {
  const std::string type = read_rope_type(rope);
  if (type == "default") return {};
  if (!rope.contains("factor") && !rope.is_null("factor")) {
    rope.reject(rope.contains("rope_type") ? "rope_type" : "type",
                fmt::format("is '{}', which needs a factor", type));
  }
  if (type == "yarn") return read_yarn(text, rope, context_length);
  return {.factor = static_cast<float>(read_positive(rope, "factor", 1))};
}

int extended_context(int context_length, const nn::RopeScaling& scaling) {
  if (!scaling.yarn) return context_length;
  const double extended = static_cast<double>(scaling.yarn->original_context) * scaling.factor;
  return std::max(context_length, static_cast<int>(std::min(extended, kLongestContext)));
}

}  // namespace stillframe
