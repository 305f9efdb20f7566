#pragma once

#include "checkpoint/repository.h"

namespace stillframe {

/// Refuses a checkpoint with a file or setting that makes it another model than its config.json,
/// tokenizer.json and safetensors describe: an adapter, for one.
void refuse_unsupported_files(const Repository& repository);

}  // namespace stillframe
