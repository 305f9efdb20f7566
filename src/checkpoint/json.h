#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace stillframe {

/// Parses text that must hold one JSON object, in which Python's Infinity and NaN count as numbers.
/// `origin` starts any error.
nlohmann::json parse_json_object(std::string_view text, std::string_view origin);

inline constexpr int kMaxJsonDepth = 64;
inline constexpr int kMaxJsonValues = 1 << 19;

/// Parses one object of standard JSON. It refuses text past those limits before parsing it, since a
/// value takes many times the memory of its text.
nlohmann::json parse_untrusted_json(std::string_view text, std::string_view origin);

/// A value in a few words on one line, to end a sentence such as "must be a number, not ...".
std::string describe(const nlohmann::json& value);

}  // namespace stillframe
