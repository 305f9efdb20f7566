#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace stillframe {

// Copying or printing a value is recursive, and a value takes many times the memory of its text.
inline constexpr int kMaxJsonDepth = 64;
inline constexpr int kMaxJsonValues = 1 << 19;

/// Parses standard JSON. Text past those limits is refused before any of it is parsed. `origin`
/// starts any error.
nlohmann::json parse_json(std::string_view text, std::string_view origin);

/// Likewise, for text that must hold one object.
nlohmann::json parse_json_object(std::string_view text, std::string_view origin);

/// Likewise, for a file that Python wrote, in which Infinity and NaN count as numbers.
nlohmann::json parse_python_json_object(std::string_view text, std::string_view origin);

/// A value in a few words on one line, to end a sentence such as "must be a number, not ...".
std::string describe(const nlohmann::json& value);

}  // namespace stillframe
