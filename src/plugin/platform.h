#pragma once

#include <functional>
#include <memory>
#include <string>

#include "platform/platform.h"
#include "plugin/device.h"

namespace stillframe::plugin {

using Warn = std::function<void(std::string)>;

/// A device as a `Platform`. It asks before each operation. What the plugin cannot do on plain
/// tensors is done on the host, and `warn` hears of each such operation once; all else is refused.
std::unique_ptr<Platform> make_platform(std::shared_ptr<const Device> device, Warn warn = {});

}  // namespace stillframe::plugin
