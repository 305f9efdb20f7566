#pragma once

#include "text/jinja/syntax.h"
#include "text/jinja/token_stream.h"

namespace stillframe::jinja {

Expression parse_expression(TokenStream& tokens);

/// Stops before an `if`, because in `{% for x in items if ... %}` that starts the loop's filter.
Expression parse_unconditional_expression(TokenStream& tokens);

}  // namespace stillframe::jinja
