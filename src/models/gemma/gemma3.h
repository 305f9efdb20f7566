#pragma once

#include <memory>

#include "models/family.h"

namespace stillframe {

/// Gemma 3: a SigLIP vision encoder on square views, average pooling, and a decoder with mostly
/// sliding-window attention, in which the tokens of one view attend to each other bidirectionally.
std::unique_ptr<Family> open_gemma3(const Repository& repository, const Config& config);

}  // namespace stillframe
