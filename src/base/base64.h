#pragma once

#include <string>
#include <string_view>

namespace stillframe {

std::string encode_base64(std::string_view bytes);

/// Accepts the standard and the URL-safe alphabet, with or without padding, and skips white space.
/// `origin` names the input in error messages.
std::string decode_base64(std::string_view text, std::string_view origin);

}  // namespace stillframe
