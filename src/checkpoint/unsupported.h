#pragma once

#include "checkpoint/repository.h"

namespace stillframe {

/// Refuses a checkpoint that we would otherwise load wrongly without noticing: one with a LoRA
/// adapter, with quantized weights, or with a key that points transformers at other files.
void refuse_unsupported_files(const Repository& repository);

}  // namespace stillframe
