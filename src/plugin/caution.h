#pragma once

#include <vector>

#include "platform/conformance/suite.h"
#include "plugin/device.h"

namespace stillframe::plugin {

/// Checks that the plugin's `supports` says no to an operation and to constants that do not exist.
/// One that says yes would also accept what a later version adds, and then compute the wrong thing.
std::vector<ConformanceResult> check_caution(const Device& device);

}  // namespace stillframe::plugin
