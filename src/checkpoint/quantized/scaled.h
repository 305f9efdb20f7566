#pragma once

// Weights of one byte each, in FP8 or int8, with a scale for the tensor, each row, each group of a
// row, or each block.

#include "checkpoint/quantized/scheme.h"
#include "checkpoint/stored_tensor.h"

namespace stillframe {

std::optional<StoredTensor> find_scale(const TensorMap& tensors, const std::string& name);

/// The tensor's name, if it exists, and those of its scales.
std::vector<std::string> scaled_tensors(const TensorMap& tensors, const std::string& name);

/// The tensor's values, times their scales if its type has any.
MatrixSource with_scale(const StoredTensor& tensor, const std::optional<StoredTensor>& scale,
                        const QuantizationScheme& scheme);

}  // namespace stillframe
