#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stillframe::plugin {

/// A file in one of the plugin folders. Finding it runs none of its code.
struct Installed {
  std::string name;
  std::filesystem::path file;
  bool is_on_request;  ///< In the subfolder of those that are used only when they are named.
  bool is_allowed;     ///< By STILLFRAME_PLUGINS.
};

/// Those of STILLFRAME_PLUGIN_PATH, and then lib/stillframe/plugins beside the program's bin.
std::vector<std::filesystem::path> plugin_folders();

/// Folder by folder, in order of name. Of two with one name, only the first counts.
std::vector<Installed> installed_plugins();

}  // namespace stillframe::plugin
