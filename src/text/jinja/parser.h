#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace stillframe::jinja {

/// Refuses an unknown tag. An unknown filter, method or function is refused only when it is
/// reached, so that a template still works if just its branch for tools needs one.
Block parse(std::string_view source, std::string_view origin);

}  // namespace stillframe::jinja
