#pragma once

#include <cstdint>
#include <string_view>

#include "text/jinja/syntax.h"

namespace stillframe::jinja {

/// What the template prints, given these variables. Each value that it uses on the way adds its
/// weight to the work done, and rendering fails once that passes `work_limit`.
MarkedText render(const Block& body, Scope variables, std::int64_t work_limit,
                  std::string_view origin);

}  // namespace stillframe::jinja
