#pragma once

#include <string>
#include <string_view>

namespace stillframe {

/// Converts valid UTF-8 to Unicode Normalization Form C (NFC).
std::string to_nfc(std::string_view text);

}  // namespace stillframe
