#pragma once

#include <memory>

#include "platform/platform.h"

namespace stillframe {

/// Every operation as a plain loop that sums in double precision. It is slow, and it defines what
/// the other platforms must compute.
std::unique_ptr<Platform> make_reference_platform();

}  // namespace stillframe
