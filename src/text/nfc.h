#pragma once

#include <string>
#include <string_view>

namespace stillframe {

/// Valid UTF-8 in Unicode's Normalization Form C.
std::string to_nfc(std::string_view text);

}  // namespace stillframe
