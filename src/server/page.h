#pragma once

#include <optional>
#include <string_view>

#include "server/http.h"

namespace stillframe::server {

/// The file of the built-in page that has this path, if there is one.
std::optional<http::Reply> page_file(std::string_view path);

}  // namespace stillframe::server
