#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace stillframe::cpu {

/// Transposes a square whose rows are 16 bytes, in registers. Each round zips the upper half of the
/// rows with the lower half. Highway 1.0 has no transposition, and these shuffles need no target.
template <class Number>
[[gnu::always_inline]] inline void transpose_square(const Number* from, std::ptrdiff_t from_stride,
                                                    Number* to, std::ptrdiff_t to_stride) {
  static_assert(sizeof(Number) == 2 || sizeof(Number) == 4);
  constexpr int kSide = 16 / sizeof(Number);
  using Row [[gnu::vector_size(16)]] = std::conditional_t<kSide == 4, std::int32_t, std::int16_t>;
  Row rows[kSide];
  for (int i = 0; i < kSide; ++i) std::memcpy(&rows[i], from + i * from_stride, sizeof(Row));
  for (int round = 1; round < kSide; round *= 2) {
    Row zipped[kSide];
    for (int i = 0; i < kSide / 2; ++i) {
      const Row a = rows[i];
      const Row b = rows[i + kSide / 2];
      if constexpr (kSide == 4) {
        zipped[2 * i] = __builtin_shufflevector(a, b, 0, 4, 1, 5);
        zipped[2 * i + 1] = __builtin_shufflevector(a, b, 2, 6, 3, 7);
      } else {
        zipped[2 * i] = __builtin_shufflevector(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
        zipped[2 * i + 1] = __builtin_shufflevector(a, b, 4, 12, 5, 13, 6, 14, 7, 15);
      }
    }
    std::memcpy(rows, zipped, sizeof rows);
  }
  for (int i = 0; i < kSide; ++i) std::memcpy(to + i * to_stride, &rows[i], sizeof(Row));
}

/// to[column][row] = from[row][column]
template <class Number>
[[gnu::always_inline]] inline void transpose(const Number* from, std::ptrdiff_t from_stride,
                                             int rows, int columns, Number* to,
                                             std::ptrdiff_t to_stride) {
  constexpr int kSide = 16 / sizeof(Number);
  const int square_rows = rows - rows % kSide;
  const int square_columns = columns - columns % kSide;
  for (int row = 0; row < square_rows; row += kSide) {
    for (int column = 0; column < square_columns; column += kSide) {
      transpose_square(from + row * from_stride + column, from_stride,
                       to + column * to_stride + row, to_stride);
    }
  }
  for (int row = square_columns < columns ? 0 : square_rows; row < rows; ++row) {
    for (int column = row < square_rows ? square_columns : 0; column < columns; ++column) {
      std::memcpy(to + column * to_stride + row, from + row * from_stride + column, sizeof(Number));
    }
  }
}

}  // namespace stillframe::cpu
