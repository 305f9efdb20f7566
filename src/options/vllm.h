#pragma once

// vLLM's options that Stillframe lacks. Those that only tune vLLM's own workings are accepted and
// ignored, so that a command line or a script carries over. The rest are refused.

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>

namespace stillframe::options {

struct IgnoredOption {
  std::string_view name;
  bool takes_value = true;
  /// The only values with which it asks for what Stillframe does anyway: "auto|hf". Empty for any.
  std::string_view values{};
  std::string_view short_flag{};
};

std::span<const IgnoredOption> ignored_options();
/// Takes a canonical name or a short flag. Null if it is neither's.
const IgnoredOption* find_ignored_option(std::string_view name);

/// For a name that is neither ours nor ignored. `spelled` is as the user typed it.
[[noreturn]] void refuse_unknown_option(const std::string& spelled,
                                        const std::string& suggestion = {});

/// Returns only if the option can be ignored with this value.
void check_vllm_option(std::string_view name, const std::string& spelled,
                       const nlohmann::json& value);

}  // namespace stillframe::options
