#pragma once

#include <memory>
#include <set>
#include <string>

#include "checkpoint/quantized/scheme.h"
#include "checkpoint/repository.h"
#include "checkpoint/weights.h"

namespace stillframe {

/// The names of the safetensors files that hold the weights, if any. They are not downloaded.
std::set<std::string> weight_files(const Repository& repository);

/// The names of the tensors in those files, which are not downloaded for this either.
std::set<std::string> list_tensors(const Repository& repository);

/// Opens model.safetensors or its shards, and checks that none is truncated. The weights are the
/// last files that a model needs, so this also calls `Repository::mark_whole`.
std::unique_ptr<Weights> open_safetensors(const Repository& repository,
                                          const QuantizationScheme& scheme = {});

}  // namespace stillframe
