#pragma once

#include <string>
#include <vector>

#include "cli/console.h"
#include "options/settings.h"
#include "options/spelling.h"

namespace stillframe::cli {

using options::Settings;

/// What `ask` is given beside its flags.
struct Question {
  std::vector<std::string> files;  ///< See inputs.h.
  std::string text;
  bool wants_logprobs;
};

void ask(Settings settings, const Question& question, Console& console);
/// `ask --each`.
void ask_each(Settings settings, const Question& question, Console& console);
void chat(Settings settings, const std::vector<std::string>& files, Console& console);
/// `word` is a file, "-", a device or a URL.
void watch(Settings settings, const std::string& word, Console& console);
void inspect(Settings settings, const MediaFile& file, Console& console);
void serve(const Settings& settings, Console& console);
/// Shows how `serve` would use memory with the same settings.
void plan(Settings settings, Console& console);
void run_batch(Settings settings, Console& console);
/// Lists the models in the Hugging Face cache.
void models(const Settings& settings, Console& console);
void platforms(const Settings& settings, Console& console);

}  // namespace stillframe::cli
