#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "stillframe/error.h"

namespace stillframe {

/// Rewrites a JSON schema so that XGrammar enforces all of it, or refuses the keyword that it would
/// not. XGrammar passes over many in silence: `not`, `uniqueItems`, whatever stands beside a
/// `$ref`, a `required` name with no property.
///
/// The result may allow fewer values than the schema, but never more. In particular, an object that
/// lists its properties gets no others unless `additionalProperties` asks for them.
///
/// The one exception is a `format` beside a `pattern`, which gets a warning: Zod writes every
/// format together with the pattern that defines it, and only one of the two can be enforced.
std::string enforceable_schema(std::string_view text, std::vector<Diagnostic>& warnings);

}  // namespace stillframe
