#pragma once

#include <optional>

#include "text/jinja/value.h"

// Converts values to text. The characters of a string keep their marks, even when they are escaped.
// Everything else (quotes, brackets, numbers) is markup.
namespace stillframe::jinja {

/// As Python's `str`.
MarkedText to_text(const Value& value);

/// As Python's `json.dumps` with `ensure_ascii=False`.
MarkedText to_json(const Value& value, std::optional<Integer> indent);

}  // namespace stillframe::jinja
