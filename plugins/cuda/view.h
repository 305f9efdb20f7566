#pragma once

#include <cstdint>

namespace stillframe::cuda {

enum class Bf16 : std::uint16_t {};

/// A run is the 8 values that a thread loads or stores at once: 16 bytes, the widest access.
inline constexpr int kVectorWidth = 8;
inline constexpr int kVectorBytes = kVectorWidth * sizeof(Bf16);

template <class T>
constexpr T ceil_div(T value, int divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, int step) {
  return ceil_div(value, step) * step;
}

/// A matrix in the card's memory. An optional one that is left out has null data.
struct View {
  Bf16* data = nullptr;
  std::int64_t stride = 0;
  int rows = 0;
  int columns = 0;

  constexpr explicit operator bool() const { return data != nullptr; }
  constexpr Bf16* at(int row, int column) const { return data + row * stride + column; }

  std::int64_t count() const { return std::int64_t{rows} * columns; }
  bool has_gaps() const { return rows > 1 && stride != columns; }

  /// Whether every row is made of whole, aligned runs.
  bool is_aligned() const {
    return reinterpret_cast<std::uintptr_t>(data) % kVectorBytes == 0 &&
           stride % kVectorWidth == 0 && columns % kVectorWidth == 0;
  }
};

}  // namespace stillframe::cuda
