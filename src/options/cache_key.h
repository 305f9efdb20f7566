#pragma once

#include "base/digest.h"
#include "options/option.h"

namespace stillframe::options {

/// Adds the options that decide what the vision encoder makes of this kind of media.
void add_to_key(Hasher& hasher, MediaOptions media, MediaKind kind);

/// Adds one option as its `key` says. `unchanged` is the same entry, bound to the default value.
void add_to_key(Hasher& hasher, const Option& option, const Option& unchanged);

}  // namespace stillframe::options
