#pragma once

// Forwards to options/request_fields.h, until the callers include that.

#include "options/request_fields.h"

namespace stillframe::openai {

using options::default_sampling;
using options::read_sampling_fields;

}  // namespace stillframe::openai
