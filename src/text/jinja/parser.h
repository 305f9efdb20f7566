#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace stillframe::jinja {

/// An unknown tag is a parse error. An unknown filter, method or function fails only when it is
/// evaluated, so a template still works if only an unused branch (for tools, say) needs it.
Block parse(std::string_view source, std::string_view origin);

}  // namespace stillframe::jinja
