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

/// A source that owns its values.
MatrixSource matrix_of(std::vector<float> values, int columns);

}  // namespace stillframe
