#pragma once

#include <vector>

#include "platform/conformance.h"
#include "plugin/device.h"

namespace stillframe::plugin {

/// Asks about an operation and about constants that no version has. A plugin that accepts them
/// would also accept those that a later version adds, and then compute something else.
std::vector<ConformanceResult> check_caution(const Device& device);

}  // namespace stillframe::plugin
