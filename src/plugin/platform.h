#pragma once

#include <memory>

#include "platform/platform.h"
#include "plugin/device.h"
#include "plugin/dispatcher.h"

namespace stillframe::plugin {

/// Adapts a plugin's device to `Platform`. An operation on plain tensors that the plugin does not
/// support runs on the host, and `warn` is called once for it. Any other that it lacks is refused.
std::unique_ptr<Platform> make_platform(std::shared_ptr<const Device> device, Warn warn = {});

}  // namespace stillframe::plugin
