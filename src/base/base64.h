#pragma once

#include <string>
#include <string_view>

namespace stillframe {

std::string encode_base64(std::string_view bytes);

/// Takes either alphabet, skips white space, and needs no padding. `origin` starts any error.
std::string decode_base64(std::string_view text, std::string_view origin);

}  // namespace stillframe
