#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "options/settings.h"
#include "options/spelling.h"
#include "server/router.h"
#include "service/service.h"
#include "stillframe/engine.h"

namespace stillframe::cli {

/// What every command that needs a model takes.
struct CommonArguments {
  ModelOptions model;
  MediaOptions media;
  std::vector<std::string> warnings;  ///< About flags that have no effect.
  bool json = false;
};

struct AskArguments : CommonArguments {
  std::vector<MediaFile> files;
  std::string question;
  EngineOptions engine;
  SamplingOptions sampling;
  bool logprobs = false;
  std::optional<std::string> overlay_file;
};

struct InspectArguments : CommonArguments {
  MediaFile file;
  std::optional<std::filesystem::path> save_frames;
};

struct ServiceArguments : CommonArguments {
  EngineOptions engine;
  service::ServiceOptions service;
};

struct ServeArguments : ServiceArguments {
  http::ListenOptions listening;
  server::RouterOptions routing;
  std::chrono::seconds shutdown_timeout{120};
};

struct BatchArguments : ServiceArguments {
  std::filesystem::path input;
  std::filesystem::path output;
  std::vector<std::string> pruner_plugins;
};

void ask(AskArguments arguments, Console& console);
void inspect(InspectArguments arguments, Console& console);
void serve(ServeArguments arguments, Console& console);
/// Shows how `serve` would use memory with the same arguments.
void plan(ServeArguments arguments, Console& console);
void run_batch(BatchArguments arguments, Console& console);
void platforms(const options::Settings& settings, Console& console);

}  // namespace stillframe::cli
