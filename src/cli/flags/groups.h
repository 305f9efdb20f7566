#pragma once

// Each group adds its flags to a command, and must then stay where it is. `finish` completes the
// arguments once the line has been parsed.

#include <optional>
#include <string>

#include "cli/commands.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace stillframe::cli {

/// The model, and how it sees media.
class CommonFlags {
 public:
  CommonFlags(CLI::App& command, CommonArguments& arguments);
  void finish() const;

 private:
  CommonArguments& arguments_;
  std::optional<std::string> max_model_len_;
  std::optional<std::string> chat_template_;
  std::optional<double> fps_;
  std::optional<int> num_frames_;
  std::optional<int> video_track_;
  PruningOptions video_pruning_;
  PruningOptions image_pruning_;
  bool video_reuse_ = false;
  double reuse_threshold_ = MediaOptions().video_reuse_threshold;
  std::string media_io_ = "{}";
  std::string processor_ = "{}";
};

void add_platform_plugin_flag(CLI::App& command, EngineOptions& options);

/// Where and in what precision it runs.
class EngineFlags {
 public:
  EngineFlags(CLI::App& command, EngineOptions& options);
  void finish() const;

 private:
  EngineOptions& options_;
  std::optional<std::string> quantization_;
  std::string load_format_ = "auto";
  std::string dtype_ = "auto";
};

/// All of those, and what else it takes to answer many requests at once.
class ServiceFlags {
 public:
  ServiceFlags(CLI::App& command, ServiceArguments& arguments);
  /// `words` may name the model.
  void finish(const std::vector<std::string>& words) const;

 private:
  void add_memory_flags(CLI::App& command);
  void add_request_flags(CLI::App& command);
  void finish_access() const;

  ServiceArguments& arguments_;
  CommonFlags common_;
  EngineFlags engine_;
  std::optional<double> cache_gibibytes_;
  int long_prefill_ = 0;
  std::string policy_ = "fcfs";
  std::string limits_ = "{}";
  bool is_text_only_ = false;
  std::string generation_config_ = "auto";
  std::string generation_overrides_ = "{}";
  std::string local_folder_;
  std::vector<std::string> domains_;
  int download_seconds_;
};

class ListeningFlags {
 public:
  ListeningFlags(CLI::App& command, ServeArguments& arguments);
  void finish() const;

 private:
  ServeArguments& arguments_;
  std::string origins_ = "[]";
  int idle_seconds_;
  int stall_seconds_;
  int shutdown_seconds_;
};

}  // namespace stillframe::cli
