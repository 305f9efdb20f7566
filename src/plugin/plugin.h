#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "stillframe/plugin.h"

namespace stillframe::plugin {

/// A loaded plugin. Its tables are copies, padded with nulls where an older plugin's end early.
struct Plugin {
  std::string name;
  std::filesystem::path file;
  std::optional<StillframePlatform> platform{};
  std::optional<StillframePruner> pruner{};
};

inline std::string name_of(const std::filesystem::path& file) { return file.stem(); }

/// Refuses a file that is not a plugin, or was built for an incompatible version. The library is
/// never unloaded, since it may have started threads.
Plugin load(const std::filesystem::path& file);

}  // namespace stillframe::plugin
