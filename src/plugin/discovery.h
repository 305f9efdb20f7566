#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stillframe::plugin {

/// A file in one of the plugin folders. Finding it runs none of its code.
struct Installed {
  std::string name;
  std::filesystem::path file;
  bool is_on_request;  ///< In the subfolder on-request, and so used only if --device names it.
  bool is_allowed;     ///< By STILLFRAME_PLUGINS.
};

/// The folders of STILLFRAME_PLUGIN_PATH, and then lib/stillframe/plugins beside the program's bin.
std::vector<std::filesystem::path> plugin_folders();

/// In order of folder, and then of name. A name that an earlier folder has is skipped.
std::vector<Installed> installed_plugins();

}  // namespace stillframe::plugin
