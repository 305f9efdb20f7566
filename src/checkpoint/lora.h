#pragma once

#include <memory>

#include "checkpoint/repository.h"
#include "checkpoint/weights.h"

namespace stillframe {

/// `base` with a PEFT LoRA adapter merged in as the weights are read. Refuses by name a setting of
/// the adapter that changes more than the weights.
std::unique_ptr<Weights> with_lora(std::unique_ptr<Weights> base, const Repository& adapter);

}  // namespace stillframe
