#pragma once

// Options such as mm_processor_kwargs are nested dicts, which the engine reads as a `Config`.

#include <string>
#include <string_view>

#include "bindings.h"
#include "checkpoint/config.h"
#include "openai/json.h"

namespace stillframe::python {

/// Copies nested dicts and lists of plain values, which include paths and the numbers of NumPy and
/// torch. Raises TypeError for a value of any other type.
nlohmann::json to_tree(nb::handle value, std::size_t depth = 0);

/// The same for a mapping. Errors about its keys begin with `path`.
Config to_config(nb::handle mapping, const std::string& path = "");

nb::object to_python(const openai::Json& value);

/// Replaces invalid UTF-8, which a file's name may have.
nb::str to_python_text(std::string_view text);

}  // namespace stillframe::python
