#pragma once

#include <memory>

#include "models/family.h"

namespace stillframe {

/// Gemma 3: a SigLIP vision encoder on square views, average pooling, and a decoder in which most
/// layers attend within a window, and the tokens of a view see each other.
std::unique_ptr<Family> open_gemma3(const Repository& repository, const Config& config);

}  // namespace stillframe
