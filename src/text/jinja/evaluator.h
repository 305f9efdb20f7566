#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace stillframe::jinja {

/// What the template prints, given these variables. It fails once its work passes `kMaxWork`.
MarkedText render(const Block& body, Scope variables, std::string_view origin);

}  // namespace stillframe::jinja
