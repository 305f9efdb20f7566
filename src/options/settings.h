#pragma once

// Everything that flags and the arguments of Python's `LLM` can set. table.cpp says what each
// means.

#include <chrono>
#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "options/option.h"
#include "options/workload.h"
#include "stillframe/engine.h"

namespace stillframe::options {

/// What a request's URLs may reach.
struct MediaAccess {
  std::optional<std::filesystem::path> local_folder{};  ///< With its symbolic links resolved.
  std::vector<std::string> domains{};
  std::int64_t largest_download = 256 * kMebibyte;
  std::chrono::seconds download_timeout{60};
};

/// How requests are answered, whether they come from a socket, a batch file or Python.
struct ServiceOptions {
  std::vector<std::string> model_names{};  ///< Responses carry the first.
  Workload workload{};
  MediaAccess access{};
  bool uses_generation_config = true;
  Config generation_overrides{};
  int max_logprobs = 20;
  bool trusts_media_kwargs = true;
  bool has_priorities = false;
  bool reports_cached_tokens = false;
  std::optional<std::int64_t> seed{};
};

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;
  std::vector<std::string> api_keys{};
  bool public_metrics = false;
  std::vector<std::string> origins{};
  std::chrono::seconds idle_timeout{60};
  std::chrono::seconds stall_timeout{60};
  std::chrono::seconds shutdown_timeout{120};
};

/// What one command reads and writes.
struct CommandOptions {
  bool json = false;
  bool asks_each = false;
  std::optional<std::string> system{};
  std::optional<std::string> overlay_file{};
  std::optional<std::filesystem::path> save_frames{};
  std::optional<std::filesystem::path> input{};
  std::optional<std::filesystem::path> output{};
  std::optional<std::string> check{};
  std::optional<std::filesystem::path> report{};
  std::optional<std::string> webhook{};
};

struct Settings {
  ModelOptions model{};
  MediaOptions media{};
  SamplingOptions sampling{.max_tokens = 1024};  ///< Only `ask`, `chat` and `watch` use these.
  WatchOptions watch{};
  EngineOptions engine{};
  ServiceOptions service{};
  ServerOptions server{};
  CommandOptions command{};
  std::vector<std::string> pruner_plugins{};  ///< They have been loaded already.

  std::vector<std::string> warnings{};  ///< About values that have no effect.
  std::vector<std::string> ignored{};   ///< vLLM's options that were given and mean nothing here.
};

/// Reads a JSON object of canonical names and values, such as {"max_model_len": "32K"}, as `door`
/// takes them. A value has its own JSON type, or is a text as on a command line, and a null is left
/// out. Errors, warnings and `model.spelling` use the door's spelling.
///
/// An `Error` about a name or a value has its `part` or its `option` set, and for an unknown name
/// its kind is `kNotFound`. Any other is about a file: a chat template, or a pruner's plugin.
Settings configure(const nlohmann::json& given, Door door);

}  // namespace stillframe::options
