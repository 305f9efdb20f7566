#pragma once

#include <memory>

#include "models/family.h"

namespace stillframe {

/// Nemotron Nano V2 VL: a RADIO vision encoder on square tiles, a pixel shuffle, and a hybrid
/// decoder (Nemotron-H) of Mamba-2 layers, MLPs and a few attention layers.
std::unique_ptr<Family> open_nemotron(const Repository& repository, const Config& config);

}  // namespace stillframe
