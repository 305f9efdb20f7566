#pragma once

#include <optional>

#include "text/jinja/value.h"

// Characters of strings keep their marks, even when escaped. Everything else is markup.
namespace stillframe::jinja {

/// As Python's `str`.
MarkedText to_text(const Value& value);

/// As Python's `json.dumps` with `ensure_ascii=False`.
MarkedText to_json(const Value& value, std::optional<Integer> indent);

}  // namespace stillframe::jinja
