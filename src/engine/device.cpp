#include "engine/device.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/os/machine.h"
#include "options/checks.h"
#include "platform/conformance/suite.h"
#include "platform/cpu/cpu_platform.h"
#include "platform/reference/reference_platform.h"
#include "plugin/discovery.h"

namespace stillframe {
namespace {

DeviceOffer cpu_offer() { return {"cpu"}; }

DeviceOffer offer_of(const std::filesystem::path& file) { return {plugin::name_of(file), file}; }

/// Each plugin is tested once in a process. A device is opened for the memory plan and again for
/// the model, and a fault that comes and goes must not make those two differ.
std::optional<ConformanceResult> self_test_once(const std::filesystem::path& file,
                                                Platform& platform) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, std::optional<ConformanceResult>> failures;
  const std::scoped_lock lock(mutex);
  if (!failures.contains(file)) failures.emplace(file, self_test(platform));
  return failures.at(file);
}

/// Why "auto" must not take this device, if it must not.
std::optional<std::string> find_obstacle(const DeviceOffer& offer, const OpenDevice& device) {
  if (!device.platform) return device.absence;
  if (device.plugin->info().is_software) {
    return device.platform->description() + " is a GPU only in software, and slower than the CPU";
  }
  const std::optional<ConformanceResult> failure =
      self_test_once(offer.file.value(), *device.platform);
  if (!failure) return std::nullopt;
  return fmt::format("{} failed its self-test in \"{}\": {}", device.platform->description(),
                     failure->name,
                     failure->obstacle.empty() ? "the result was wrong" : failure->obstacle);
}

/// Opens the first plugin that works on this machine, or else the CPU.
std::unique_ptr<Platform> open_best(const EngineOptions& options, const plugin::Warn& warn) {
  for (const DeviceOffer& offer : device_offers(options)) {
    if (!offer.file || !offer.is_automatic || !offer.is_allowed) continue;
    std::optional<std::string> obstacle;
    try {
      OpenDevice device = open_offer(offer, options, warn);
      obstacle = find_obstacle(offer, device);
      if (!obstacle) return std::move(device.platform);
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostic();
      diagnostic.remedies.clear();  // The user did not ask for this plugin.
      obstacle = diagnostic.text();
    }
    if (warn) warn(fmt::format("the plugin {} was passed over: {}", offer.name, *obstacle));
  }
  return open_offer(cpu_offer(), options).platform;
}

}  // namespace

int thread_count(const EngineOptions& options) {
  options::check(options);
  return options.threads.value_or(allowed_cores());
}

std::vector<DeviceOffer> device_offers(const EngineOptions& options) {
  std::vector<DeviceOffer> offers;
  if (options.platform_plugin) offers.push_back(offer_of(*options.platform_plugin));
  for (const auto& [name, file, is_on_request, is_allowed] : plugin::installed_plugins()) {
    if (std::ranges::count(offers, name, &DeviceOffer::name) > 0) continue;
    offers.push_back({name, file, !is_on_request, is_allowed});
  }
  offers.push_back(cpu_offer());
  offers.push_back({.name = "reference", .is_automatic = false});
  return offers;
}

DeviceOffer find_offer(const std::string& name, const EngineOptions& options) {
  std::vector<DeviceOffer> offers = device_offers(options);
  std::ranges::reverse(offers);  // So that no plugin can take a built-in name.
  const auto found = std::ranges::find(offers, name, &DeviceOffer::name);
  if (found != offers.end()) return *found;
  std::vector<std::string> names(offers.size());
  std::ranges::transform(offers, names.begin(), &DeviceOffer::name);
  std::ranges::sort(names);
  fail({.option = "device",
        .cause = fmt::format("'{}' is not known", name),
        .remedies = {{fmt::format("choose from {}", fmt::join(names, ", "))},
                     {"give its plugin with", "platform_plugin"}}});
}

OpenDevice open_offer(const DeviceOffer& offer, const EngineOptions& options,
                      const plugin::Warn& warn) {
  const int threads = thread_count(options);
  const bool int8 = options.quantization != Quantization::kNone;
  if (!offer.file) {
    return {offer.name == "reference" ? make_reference_platform()
                                      : make_cpu_platform({.threads = threads, .int8 = int8})};
  }
  if (!offer.is_allowed) {
    fail("{}: STILLFRAME_PLUGINS does not list {}", offer.file->string(), offer.name);
  }
  const plugin::Plugin plugin = plugin::load(*offer.file);
  if (const auto absence = plugin::find_absence(plugin)) return {.absence = *absence};
  const auto device = std::make_shared<const plugin::Device>(
      plugin, StillframeOpenOptions{sizeof(StillframeOpenOptions), threads, int8});
  return {.platform = plugin::make_platform(device, warn), .plugin = device};
}

std::unique_ptr<Platform> open_device(const EngineOptions& options, const plugin::Warn& warn) {
  const bool is_named = options.device != "auto";
  if (!is_named && !options.platform_plugin) return open_best(options, warn);
  const DeviceOffer offer =
      is_named ? find_offer(options.device, options) : offer_of(*options.platform_plugin);
  OpenDevice device = open_offer(offer, options, warn);
  if (device.platform) return std::move(device.platform);
  if (warn) warn(fmt::format("{}: {}; running on the CPU", offer.name, device.absence));
  return open_offer(cpu_offer(), options).platform;
}

}  // namespace stillframe
