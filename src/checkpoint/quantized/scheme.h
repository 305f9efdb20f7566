#pragma once

#include <array>

#include "checkpoint/repository.h"

namespace stillframe {

/// What config.json says of a checkpoint that is already quantized. Which layers are, and to how
/// many bits, shows in the tensors themselves.
struct QuantizationScheme {
  static constexpr int kWholeRow = 1 << 24;

  enum class Method { kNone, kAwq, kGptq, kGptqV2, kFp8, kCompressedTensors };

  Method method = Method::kNone;
  bool is_4_bit = false;  ///< Whether every quantized layer is.
  /// The smallest group of inputs that share a scale.
  int group_size = kWholeRow;
  std::array<int, 2> block{128, 128};  ///< The outputs and inputs that share a scale in FP8.

  /// Refuses by name a scheme that cannot be read. It needs no weights for that.
  static QuantizationScheme read(const Repository& repository);
};

}  // namespace stillframe
