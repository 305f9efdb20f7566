#pragma once

#include <ggml-backend.h>

namespace stillframe::ggml {

/// The one back end that this library offers, or null if its driver is missing. The build compiles
/// back_end.cpp once for each, since a plugin takes its name from its file.
ggml_backend_reg_t back_end();

}  // namespace stillframe::ggml
