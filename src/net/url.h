#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace stillframe::net {

/// The scheme in lower case, or an empty string if the URL has none.
std::string scheme_of(std::string_view url);

/// Whether a word starts with "SCHEME://".
bool is_url(std::string_view word);
/// Whether the scheme is http or https.
bool is_http(std::string_view url);

/// These two leave a word that is no URL as it is.
std::string without_password(const std::string& word);
/// For errors and logs. It leaves out the query too, which may hold a token.
std::string shown_name(const std::string& word);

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

}  // namespace stillframe::net
