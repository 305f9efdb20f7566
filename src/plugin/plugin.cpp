#include "plugin/plugin.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/os/process.h"

namespace stillframe::plugin {
namespace {

const StillframePlugin& enter(const std::filesystem::path& file) {
  if (is_cut_off_library(file)) fail("{}: the library is cut off; copy it again", file.string());
  // RTLD_NOW makes a missing symbol fail here, and not in the middle of a request.
  void* const library = dlopen(absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    std::string_view cause = dlerror();
    const std::string own_name = absolute(file).string() + ": ";
    if (cause.starts_with(own_name)) cause.remove_prefix(own_name.size());
    fail("{}: cannot be loaded as a plugin: {}", file.string(), cause);
  }
  const auto entry =
      reinterpret_cast<decltype(&stillframe_plugin)>(dlsym(library, "stillframe_plugin"));
  if (!entry) fail("{}: is no plugin: it does not export stillframe_plugin", file.string());
  const StillframePlugin* const plugin = entry();
  if (!plugin) fail("{}: is no plugin: stillframe_plugin returned null", file.string());
  return *plugin;
}

void check_version(const StillframePlugin& plugin, const std::filesystem::path& file) {
  if (plugin.major == STILLFRAME_PLUGIN_MAJOR && plugin.minor <= STILLFRAME_PLUGIN_MINOR) return;
  fail(
      "{}: was built for version {}.{} of the plugin interface, and Stillframe {} has {}.{}; {} "
      "rebuild the plugin against this Stillframe's plugin.h",
      file.string(), plugin.major, plugin.minor, STILLFRAME_VERSION, STILLFRAME_PLUGIN_MAJOR,
      STILLFRAME_PLUGIN_MINOR,
      plugin.major < STILLFRAME_PLUGIN_MAJOR ? "get a newer one, or" : "upgrade Stillframe, or");
}

/// Copies the whole fields that the table's `size` covers, and leaves the rest null.
template <class Table>
std::optional<Table> at_full_length(const Table* table) {
  if (!table) return std::nullopt;
  Table full{};
  std::memcpy(&full, table, std::min(table->size - table->size % alignof(Table), sizeof full));
  return full;
}

}  // namespace

Plugin load(const std::filesystem::path& file) {
  const StillframePlugin& entry = enter(file);
  check_version(entry, file);
  const StillframePlugin tables = *at_full_length(&entry);
  return {name_of(file), file, at_full_length(tables.platform), at_full_length(tables.pruner)};
}

}  // namespace stillframe::plugin
