#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::service {

/// What stands before the first colon, in lower case. Empty if that is not a scheme.
std::string scheme_of(std::string_view url);

/// Nothing if the URL is not valid.
std::optional<std::string> host_of(const std::string& url);

/// The path that a file: URL names. Nothing if it is not valid.
std::optional<std::string> local_path_of(const std::string& url);

/// Skips white space, and needs no padding. Nothing if the text is not base64.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace stillframe::service
