#pragma once

#include <functional>
#include <span>
#include <vector>

namespace stillframe {

/// A row-major weight matrix that is read lazily, a few rows at a time. A platform packs the rows
/// as they arrive, so loading a model never holds a second copy of its weights.
struct MatrixSource {
  int rows = 0;
  int columns = 0;
  /// Fills `out` with whole rows, from `first_row` on. Safe to call from several threads.
  std::function<void(int first_row, std::span<float> out)> read;

  std::vector<float> read_all() const;
};

/// Concatenates `parts` along their rows, as when Q, K and V are fused into one projection.
MatrixSource stack(std::vector<MatrixSource> parts);

/// Rows [first, first + count) of `source`.
MatrixSource rows_of(MatrixSource source, int first, int count);

/// `source` with each value replaced by change(value).
MatrixSource transformed(MatrixSource source, std::function<float(float)> change);

/// A [rows, columns] matrix that `make` computes from the whole of `source`, on the first read.
MatrixSource derived(MatrixSource source, int rows, int columns,
                     std::function<std::vector<float>(const std::vector<float>&)> make);

MatrixSource transposed(MatrixSource source);

/// Wraps values that are already in memory.
MatrixSource matrix_of(std::vector<float> values, int columns);

}  // namespace stillframe
