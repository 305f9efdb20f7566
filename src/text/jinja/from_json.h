#pragma once

#include <nlohmann/json_fwd.hpp>

#include "text/jinja/value.h"

namespace stillframe::jinja {

/// JSON from a request, as a template sees it. Its strings and keys are plain text.
Value from_json(const nlohmann::ordered_json& json);

}  // namespace stillframe::jinja
