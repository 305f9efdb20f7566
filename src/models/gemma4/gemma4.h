#pragma once

#include "models/family.h"

namespace stillframe {

std::unique_ptr<Family> open_gemma4(const Repository& repository, const Config& config);

}  // namespace stillframe
