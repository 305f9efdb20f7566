#include "plugin/pruner.h"

namespace stillframe {

std::string register_pruner_plugin(const std::filesystem::path& file) {
  const plugin::Plugin plugin = plugin::load(file);
  register_pruner(plugin.name, plugin::make_pruner(plugin));
  return plugin.name;
}

}  // namespace stillframe
