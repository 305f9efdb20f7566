#pragma once

#include "text/jinja/syntax.h"
#include "text/jinja/token_stream.h"

namespace stillframe::jinja {

Expression parse_expression(TokenStream& tokens);

/// Stops before an `if`, which in the head of a loop starts its condition.
Expression parse_unconditional_expression(TokenStream& tokens);

}  // namespace stillframe::jinja
