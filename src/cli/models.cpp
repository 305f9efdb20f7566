#include <fmt/format.h>

#include <algorithm>

#include "base/numbers.h"
#include "checkpoint/hub/cached_models.h"
#include "checkpoint/hub/settings.h"
#include "cli/commands.h"
#include "models/family.h"
#include "openai/json.h"

namespace stillframe::cli {

void models(const Settings& settings, Console& console) {
  const std::filesystem::path cache = HubSettings::from_environment().cache;
  std::vector<CachedModel> found = list_cached_models(cache);
  const std::size_t others = std::erase_if(
      found, [](const CachedModel& model) { return !is_supported_model_type(model.model_type); });

  if (settings.command.json) {
    openai::Json list = openai::Json::array();
    for (const auto& [name, model_type, bytes, has_weights] : found) {
      list.push_back({{"name", name},
                      {"model_type", model_type},
                      {"bytes", bytes},
                      {"has_weights", has_weights}});
    }
    return console.print(openai::dump(list) + "\n");
  }
  std::size_t width = 0;
  for (const CachedModel& model : found) width = std::max(width, model.name.size());
  for (const CachedModel& model : found) {
    console.print(fmt::format("{:{}}  {:>10}{}{}\n", model.name, width, format_bytes(model.bytes),
                              model.name == ModelOptions().model ? "  (default)" : "",
                              model.has_weights ? "" : "  (weights not downloaded)"));
  }
  console.note(fmt::format(
      "{} model(s) in {}{}", found.size(), cache.string(),
      others > 0 ? fmt::format(", beside {} that Stillframe does not run", others) : ""));
}

}  // namespace stillframe::cli
