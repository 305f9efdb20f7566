#pragma once

#include <string>
#include <string_view>

namespace stillframe {

/// Rewrites a JSON schema so that XGrammar enforces all of it, or refuses the keyword that it would
/// not. XGrammar passes over many in silence: `not`, `uniqueItems`, whatever stands beside a
/// `$ref`, a `required` name with no property.
///
/// The result may allow fewer values than the schema, but never more. In particular, an object that
/// lists its properties gets no others unless `additionalProperties` asks for them.
std::string enforceable_schema(std::string_view text);

}  // namespace stillframe
