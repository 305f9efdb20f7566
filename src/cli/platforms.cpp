#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "engine/device.h"
#include "openai/json.h"
#include "plugin/caution.h"
#include "plugin/discovery.h"

namespace stillframe::cli {
namespace {

using openai::Json;

/// What opening a device showed.
struct Finding {
  DeviceOffer offer;
  bool is_usable;
  std::string details;  ///< What it is, or why it is not usable.
};

Finding examine(const DeviceOffer& offer, const EngineOptions& options) try {
  const OpenDevice device = open_offer(offer, options);
  if (!device.platform) return {offer, false, device.absence};
  return {offer, true, device.platform->description()};
} catch (const Error& error) {
  return {offer, false, error.diagnostic().text(options::spell_as_flag)};
}

Json to_json(const Finding& finding) {
  const DeviceOffer& offer = finding.offer;
  return {{"name", offer.name},
          {"file", offer.file ? Json(offer.file->string()) : Json()},
          {"automatic", offer.is_automatic},
          {"usable", finding.is_usable},
          {"details", finding.details}};
}

std::string to_text(const Finding& finding) {
  const DeviceOffer& offer = finding.offer;
  return fmt::format("{:11} {}{}\n{:11} {}{}\n", offer.name,
                     finding.is_usable ? "" : "not usable: ", finding.details, "",
                     offer.file ? offer.file->string() : "built in",
                     offer.is_automatic ? "" : "; used only with --device " + offer.name);
}

void list(const options::Settings& settings, Console& console) {
  Json all = Json::array();
  for (const DeviceOffer& offer : device_offers(settings.engine)) {
    const Finding finding = examine(offer, settings.engine);
    all.push_back(to_json(finding));
    if (!settings.command.json) console.print(to_text(finding));
  }
  if (settings.command.json) console.print(openai::dump(all) + "\n");
  for (const std::filesystem::path& folder : plugin::plugin_folders()) {
    console.note("Looked for plugins in " + folder.string());
  }
}

/// Checks the device as it runs by default and, if that is in int8, again without quantization.
void check(const std::string& name, const options::Settings& settings, Console& console) {
  EngineOptions options = settings.engine;
  const DeviceOffer offer = find_offer(name, options);
  const auto warn = [&](const std::string& line) { console.warn({&line, 1}); };
  Json all = Json::array();
  int failures = 0;
  int skipped = 0;
  for (const Quantization quantization : {Quantization::kInt8, Quantization::kNone}) {
    options.quantization = quantization;
    const auto [platform, absence, plugin] = open_offer(offer, options, warn);
    if (!platform) fail("{}: cannot be checked here: {}", name, absence);
    const std::string device = platform->description();
    if (!settings.command.json) console.print(device + "\n");

    std::vector<ConformanceResult> results = check_conformance(*platform, platform->dtype());
    if (plugin) std::ranges::move(plugin::check_caution(*plugin), std::back_inserter(results));
    for (const ConformanceResult& result : results) {
      failures += result.passed() ? 0 : 1;
      skipped += result.is_skipped ? 1 : 0;
      all.push_back({{"device", device},
                     {"name", result.name},
                     {"passed", result.passed()},
                     {"skipped", result.is_skipped},
                     {"error", result.error},
                     {"tolerance", result.tolerance},
                     {"obstacle", result.obstacle.empty() ? Json() : Json(result.obstacle)}});
      if (!settings.command.json) console.print(result.line() + "\n");
    }
    if (platform->dtype() != DType::kInt8) break;
  }
  if (settings.command.json) console.print(openai::dump(all) + "\n");
  if (failures > 0) fail("{}: failed {} of {} checks", name, failures, all.size());
  console.note(fmt::format("{} passed all {} checks{}", name, all.size() - skipped,
                           skipped > 0 ? fmt::format(", and {} were skipped", skipped) : ""));
}

}  // namespace

void platforms(const options::Settings& settings, Console& console) {
  if (settings.command.check) return check(*settings.command.check, settings, console);
  list(settings, console);
}

}  // namespace stillframe::cli
