#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "stillframe/engine.h"

namespace stillframe::cli {

/// What every command takes.
struct CommonArguments {
  ModelOptions model;
  MediaOptions media;
  std::vector<std::string> warnings;  ///< About the arguments themselves.
  bool json = false;
};

struct AskArguments : CommonArguments {
  std::vector<MediaFile> files;
  std::string question;
  EngineOptions engine;
  SamplingOptions sampling;
  bool logprobs = false;
};

struct InspectArguments : CommonArguments {
  MediaFile file;
  std::optional<std::filesystem::path> save_frames;
};

void ask(AskArguments arguments, Console& console);
void inspect(InspectArguments arguments, Console& console);

}  // namespace stillframe::cli
