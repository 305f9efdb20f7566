#pragma once

#include <string>
#include <vector>

#include "checkpoint/config.h"

namespace stillframe::openai {

/// Refuses a field that would change the answer and is not supported. Returns a warning for each
/// field that is not known at all.
std::vector<std::string> check_field_support(const Config& body);

/// Whether the value is null, false, or an empty text, list or object.
bool is_blank(const nlohmann::json& value);

}  // namespace stillframe::openai
