#pragma once

#include <memory>

#include "models/family.h"

namespace stillframe {

/// SmolVLM2: a SigLIP vision encoder on square tiles, a pixel shuffle, and a Llama decoder.
std::unique_ptr<Family> open_smolvlm(const Repository& repository, const Config& config);

}  // namespace stillframe
