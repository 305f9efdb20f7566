#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

namespace stillframe {

/// The values that one group of quantized weights can take: step * level + offset.
struct GridScale {
  float step;
  float offset;
};

/// Quantized weights as their checkpoint has them: a small integer level for each, and a scale for
/// each group along a row. A row's last group may be short.
struct Grid {
  /// A platform that keeps a grid rounds its activations in blocks of this many.
  static constexpr int kBlockSize = 32;
  static constexpr int kHighestLevel = 15;

  int group_size;
  /// Fills `levels` [rows, columns] and `scales` [rows, groups], from `first_row` on.
  std::function<void(int first_row, std::span<std::uint8_t> levels, std::span<GridScale> scales)>
      read;
  /// The column that each level of a row belongs to, if GPTQ has sorted them into groups.
  std::vector<int> order{};
};

/// A row-major weight matrix that is read lazily, a few rows at a time. A platform packs the rows
/// as they arrive, so loading a model never holds a second copy of its weights.
struct MatrixSource {
  int rows = 0;
  int columns = 0;
  /// Fills `out` with whole rows, from `first_row` on. Safe to call from several threads.
  std::function<void(int first_row, std::span<float> out)> read;
  /// The same weights in 4 bits, if that is how they are stored. Whoever changes the values that
  /// `read` gives must drop this.
  std::optional<Grid> grid{};

  std::vector<float> read_all() const;
};

/// Whether both are in 4 bits with the same groups, or neither is in 4 bits.
bool have_like_grids(const MatrixSource& a, const MatrixSource& b);

/// Concatenates `parts` along their rows, as when Q, K and V are fused into one projection. It
/// keeps their grids if they are all alike.
MatrixSource stack(std::vector<MatrixSource> parts);

/// Rows [first, first + count) of `source`.
MatrixSource rows_of(MatrixSource source, int first, int count);

/// Row i is row rows[i] of `source`.
MatrixSource select_rows(MatrixSource source, std::vector<int> rows);

/// Column i is column columns[i] of `source`, which has each of them once.
MatrixSource permute_columns(MatrixSource source, std::vector<int> columns);

/// The same values in the same order, with another number to a row.
MatrixSource reshaped(MatrixSource source, int columns);

/// `source` with each value replaced by change(value).
MatrixSource transformed(MatrixSource source, std::function<float(float)> change);

/// A [rows, columns] matrix that `make` computes from the whole of `source`, on the first read.
MatrixSource derived(MatrixSource source, int rows, int columns,
                     std::function<std::vector<float>(const std::vector<float>&)> make);

MatrixSource transposed(MatrixSource source);

/// Wraps values that are already in memory.
MatrixSource matrix_of(std::vector<float> values, int columns);

}  // namespace stillframe
