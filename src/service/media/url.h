#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::service {

/// The scheme in lower case, or an empty string if the URL has none.
std::string scheme_of(std::string_view url);

/// Nothing if the URL is not valid.
std::optional<std::string> host_of(const std::string& url);

struct DataUrl {
  std::string type;         ///< The MIME type in lower case, without its parameters.
  std::string_view digits;  ///< The base64 text.
};

/// The parts of data:TYPE;base64,DIGITS. Nothing if it has another form.
std::optional<DataUrl> split_data_url(std::string_view url);

/// Undoes percent-encoding.
std::string unescaped(std::string_view text);

/// The path that a file: URL names. Nothing if it is not valid.
std::optional<std::string> local_path_of(const std::string& url);

}  // namespace stillframe::service
