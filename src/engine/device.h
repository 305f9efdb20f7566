#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugin/platform.h"
#include "stillframe/engine.h"

namespace stillframe {

/// How many CPU threads compute: as many as the options say, or one for each allowed core.
int thread_count(const EngineOptions& options);

/// A device that `EngineOptions::device` can name: a built-in platform, or a plugin.
struct DeviceOffer {
  std::string name;
  std::optional<std::filesystem::path> file{};  ///< Nothing if it is built in.
  bool is_automatic = true;                     ///< Whether "auto" may choose it.
  bool is_allowed = true;  ///< False if STILLFRAME_PLUGINS is set and leaves it out.
};

/// Lists the devices in the order in which "auto" tries them, without loading any plugin.
std::vector<DeviceOffer> device_offers(const EngineOptions& options);
DeviceOffer find_offer(const std::string& name, const EngineOptions& options);

struct OpenDevice {
  std::unique_ptr<Platform> platform{};  ///< Null if this machine has no such device.
  std::string absence{};                 ///< Why `platform` is null.
  std::shared_ptr<const plugin::Device> plugin{};
};

OpenDevice open_offer(const DeviceOffer& offer, const EngineOptions& options,
                      const plugin::Warn& warn = {});

/// The device that the options choose, or the CPU if this machine does not have that.
std::unique_ptr<Platform> open_device(const EngineOptions& options, const plugin::Warn& warn = {});

}  // namespace stillframe
