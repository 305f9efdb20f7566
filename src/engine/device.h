#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "plugin/platform.h"
#include "stillframe/engine.h"

namespace stillframe {

/// The threads that the options ask for.
int thread_count(const EngineOptions& options);

/// A name that --device can take.
struct DeviceOffer {
  std::string name;
  std::optional<std::filesystem::path> file{};  ///< Nothing if it is built in.
  bool is_automatic = true;
  bool is_allowed = true;
};

/// In the order that "auto" tries them. No plugin is loaded for this.
std::vector<DeviceOffer> device_offers(const EngineOptions& options);
DeviceOffer find_offer(const std::string& name, const EngineOptions& options);

struct OpenDevice {
  std::unique_ptr<Platform> platform{};  ///< Null if this machine has no such device...
  std::string absence{};                 ///< ...for this reason.
  std::shared_ptr<const plugin::Device> plugin{};
};

OpenDevice open_offer(const DeviceOffer& offer, const EngineOptions& options,
                      const plugin::Warn& warn = {});

/// The device that the options choose, or the CPU if this machine does not have that.
std::unique_ptr<Platform> open_device(const EngineOptions& options, const plugin::Warn& warn = {});

}  // namespace stillframe
