#pragma once

#include <functional>
#include <span>
#include <vector>

namespace stillframe {

/// A row-major matrix of weights that is read a few rows at a time, so that loading a model never
/// holds a second copy of it.
struct MatrixSource {
  int rows = 0;
  int columns = 0;
  /// Fills `out` with whole rows, from `first_row` on. Safe to call from several threads.
  std::function<void(int first_row, std::span<float> out)> read;

  std::vector<float> read_all() const;
};

/// The rows of `parts`, one matrix under the other.
MatrixSource stack(std::vector<MatrixSource> parts);

/// Rows [first, first + count) of `source`.
MatrixSource rows_of(MatrixSource source, int first, int count);

/// `source` with each value replaced by change(value).
MatrixSource transformed(MatrixSource source, std::function<float(float)> change);

/// A matrix that `make` works out from all values of `source`, when it is first read.
MatrixSource derived(MatrixSource source, int rows, int columns,
                     std::function<std::vector<float>(const std::vector<float>&)> make);

MatrixSource transposed(MatrixSource source);

/// A source that owns its values.
MatrixSource matrix_of(std::vector<float> values, int columns);

}  // namespace stillframe
