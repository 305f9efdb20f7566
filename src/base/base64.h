#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe {

std::string encode_base64(std::string_view bytes);

/// Skips white space, and needs no padding. Nothing if the text is not base64.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace stillframe
