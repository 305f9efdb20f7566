#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::service {

/// What stands before the first colon, in lower case. Empty if that is not a scheme.
std::string scheme_of(std::string_view url);

/// Nothing if the URL is not valid.
std::optional<std::string> host_of(const std::string& url);

struct DataUrl {
  std::string type;  ///< In lower case, without its parameters.
  std::string_view digits;
};

/// The parts of data:TYPE;base64,DIGITS. Nothing if it has another form.
std::optional<DataUrl> split_data_url(std::string_view url);

/// With each %XX as its byte.
std::string unescaped(std::string_view text);

/// The path that a file: URL names. Nothing if it is not valid.
std::optional<std::string> local_path_of(const std::string& url);

}  // namespace stillframe::service
