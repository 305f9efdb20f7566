#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "stillframe/plugin.h"

namespace stillframe::plugin {

/// What a library offers. Its tables have this build's length: what an older one lacks is null.
struct Plugin {
  std::string name;
  std::filesystem::path file;
  std::optional<StillframePlatform> platform{};
  std::optional<StillframePruner> pruner{};
};

inline std::string name_of(const std::filesystem::path& file) { return file.stem(); }

/// Refuses a file that is no plugin, or one for another version. The library stays loaded for
/// good, since it may have started threads.
Plugin load(const std::filesystem::path& file);

}  // namespace stillframe::plugin
