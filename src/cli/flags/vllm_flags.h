#pragma once

#include <span>
#include <string>
#include <vector>

namespace stillframe::cli {

struct Translation {
  std::vector<std::string> words;
  std::vector<std::string> ignored;  ///< The names of the harmless flags that were taken out.
};

/// Turns a command line as vLLM takes it into ours. Underscores in a flag become dashes, the dotted
/// keys of a JSON flag are gathered into its value, and flags that tune only vLLM's own workings
/// are taken out. One that asks for what Stillframe lacks is a `UsageError`.
Translation translate_vllm_flags(std::span<const char* const> words);

}  // namespace stillframe::cli
