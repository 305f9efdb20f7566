#pragma once

// jinja/ implements the subset of Jinja that chat templates use: lexer.h, then parser.h, then this
// tree-walking evaluator. Its strings are `MarkedText`, which no Jinja library offers, so a user's
// text stays apart from the template's through every operation.

#include <string_view>

#include "text/jinja/syntax.h"

namespace stillframe::jinja {

/// Renders a parsed template. Fails if its work exceeds `kMaxWork`.
MarkedText render(const Block& body, Scope variables, std::string_view origin);

}  // namespace stillframe::jinja
