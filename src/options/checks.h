#pragma once

// Each refuses an option that is outside its range in the table, or that contradicts another.

#include "stillframe/engine.h"

namespace stillframe::options {

void check(const StructuredOutputs& form);
void check(MediaOptions media);
void check(SamplingOptions sampling, int vocabulary_size);
void check(EngineOptions engine);
/// It leaves out the sampling options.
void check(WatchOptions watch);

}  // namespace stillframe::options
