#pragma once

#include <string>

namespace stillframe {

/// 32 hexadecimal digits.
std::string random_id();

}  // namespace stillframe
