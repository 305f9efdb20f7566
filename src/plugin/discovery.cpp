#include "plugin/discovery.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "base/os/process.h"
#include "plugin/plugin.h"

namespace stillframe::plugin {
namespace {

namespace fs = std::filesystem;

bool is_allowed(const std::string& name) {
  const char* const allowed = std::getenv("STILLFRAME_PLUGINS");
  if (!allowed) return true;
  std::istringstream list(allowed);
  for (std::string entry; std::getline(list >> std::ws, entry, ',');) {
    if (entry.substr(0, entry.find_last_not_of(' ') + 1) == name) return true;
  }
  return false;
}

/// None if there is no such folder.
std::set<fs::path> libraries_in(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.extension() == ".so" && !name_of(file).starts_with('.')) files.insert(file);
  }
  return files;
}

}  // namespace

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders;
  const char* const path = std::getenv("STILLFRAME_PLUGIN_PATH");
  std::istringstream list(path ? path : "");
  for (std::string folder; std::getline(list, folder, ':');) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  folders.push_back(own_file().parent_path().parent_path() / "lib/stillframe/plugins");
  return folders;
}

std::vector<Installed> installed_plugins() {
  std::vector<Installed> found;
  for (const fs::path& folder : plugin_folders()) {
    for (const bool is_on_request : {false, true}) {
      for (const fs::path& file : libraries_in(is_on_request ? folder / "on-request" : folder)) {
        const std::string name = name_of(file);
        if (std::ranges::count(found, name, &Installed::name) > 0) continue;
        found.push_back({name, file, is_on_request, is_allowed(name)});
      }
    }
  }
  return found;
}

}  // namespace stillframe::plugin
