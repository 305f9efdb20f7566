#pragma once

// From quantized weights to floats, and back.

#include "base/matrix_source.h"

namespace stillframe {

/// The matrix that `grid` stands for, with levels of up to 8 bits. It keeps the grid only if a
/// platform could: with at most 4 bits, and in whole blocks.
MatrixSource dequantized(int rows, int columns, Grid grid, int bits);

/// `source` rounded to 4 bits, with no calibration data. One that has a grid stays on it, and one
/// whose rows are not whole blocks stays as it is.
MatrixSource rounded_to_4_bits(MatrixSource source);

}  // namespace stillframe
