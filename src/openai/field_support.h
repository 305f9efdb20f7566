#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "checkpoint/config.h"

namespace stillframe::openai {

/// Refuses a field that would change the answer and is not supported. Returns a warning for each
/// field that is not known at all.
std::vector<std::string> check_field_support(const Config& body, bool is_for_responses);

using Keys = std::vector<std::string_view>;

/// Refuses any other key that is not blank.
void refuse_other_keys(const Config& fields, const Keys& known);

/// Whether the value is null, false, or an empty text, list or object.
bool is_blank(const nlohmann::json& value);

}  // namespace stillframe::openai
