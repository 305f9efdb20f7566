#pragma once

#include <optional>
#include <string>

#include "cli/flags/groups.h"

namespace stillframe::cli {

/// Which part of each video is used.
class ExcerptFlags {
 public:
  ExcerptFlags(CLI::App& command, MediaOptions& options);
  /// After `CommonFlags::finish`, since these hold over the JSON flags.
  void finish() const;

 private:
  MediaOptions& options_;
  std::optional<std::string> start_;
  std::optional<std::string> end_;
};

}  // namespace stillframe::cli
