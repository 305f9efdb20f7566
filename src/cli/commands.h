#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/console.h"
#include "options/spelling.h"
#include "server/router.h"
#include "service/service.h"
#include "stillframe/engine.h"

namespace stillframe::cli {

/// What every command takes.
struct CommonArguments {
  ModelOptions model{.spelling = options::spell_as_flag};
  MediaOptions media;
  std::vector<std::string> warnings;  ///< About the arguments themselves.
  std::vector<std::string> ignored_flags;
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

struct PlatformsArguments {
  EngineOptions engine;
  std::optional<std::string> check;
  bool json = false;
};

void ask(AskArguments arguments, Console& console);
void inspect(InspectArguments arguments, Console& console);
void serve(ServeArguments arguments, Console& console);
/// Shows what `serve` would do with the same arguments.
void plan(ServeArguments arguments, Console& console);
void run_batch(BatchArguments arguments, Console& console);
void platforms(const PlatformsArguments& arguments, Console& console);

}  // namespace stillframe::cli
