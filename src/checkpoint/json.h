#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "base/numbers.h"

namespace stillframe {

// Limits for untrusted JSON. Copying or printing a value recurses once per level, and a parsed
// value takes many times the memory of its text.
inline constexpr int kMaxJsonDepth = 64;
inline constexpr int kMaxJsonValues = 1 << 19;
/// An object that keeps its keys in order takes quadratic time to build.
inline constexpr std::int64_t kMaxOrderedJsonBytes = 128 * kKibibyte;

/// Parses standard JSON, after checking the limits above. `origin` names the input in errors.
nlohmann::json parse_json(std::string_view text, std::string_view origin);

/// Like `parse_json`, but the text must be an object.
nlohmann::json parse_json_object(std::string_view text, std::string_view origin);

/// Like `parse_json`, but objects keep their keys in the order in which they were written.
nlohmann::ordered_json parse_ordered_json(std::string_view text, std::string_view origin);

/// Like `parse_json_object`, but also accepts Infinity and NaN, which Python's json module writes.
nlohmann::json parse_python_json_object(std::string_view text, std::string_view origin);

/// A short description of a value, to complete an error such as "must be a number, not ...".
std::string describe(const nlohmann::json& value);

}  // namespace stillframe
