#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace stillframe::openai {

using Json = nlohmann::ordered_json;

/// Replaces invalid UTF-8, because a token may be part of a character and a file's name any bytes.
inline std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace stillframe::openai
