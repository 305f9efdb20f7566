#pragma once

// Weights of 4 or 8 bits that are packed into 32-bit words: AWQ, GPTQ and compressed-tensors. In
// all three, a weight is (level - zero point) * scale, with a zero point and a scale for each group
// of a row. They differ in where those lie.

#include "checkpoint/quantized/scheme.h"
#include "checkpoint/stored_tensor.h"

namespace stillframe {

/// What stands in place of "weight" in a packed layer.
inline constexpr std::array kPackedWeightNames{"qweight", "weight_packed"};

/// The tensors that stand for the weight of this name, if it is packed.
std::vector<std::string> packed_tensors(const TensorMap& tensors, const std::string& name);

MatrixSource unpack(const TensorMap& tensors, const std::string& name, int rows, int columns,
                    const QuantizationScheme& scheme);

}  // namespace stillframe
